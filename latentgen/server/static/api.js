import { byId, element, latest, send } from "./common.js";

const specification = await (await fetch("openapi.json")).json();
const nameOf = (schema) => schema.$ref.split("/").at(-1);
const resolve = (schema) => (schema.$ref ? specification.components.schemas[nameOf(schema)] : schema);

function typeOf(schema) {
  if (schema.anyOf) return schema.anyOf.filter(({ type }) => type !== "null").map(typeOf).join(" or ");
  const { type, items, enum: values, properties } = resolve(schema);
  if (values) return values.join(" | ");
  if (properties) return `{${Object.keys(properties).join(", ")}}`;
  return items ? `[${typeOf(items)}]` : (type ?? "any");
}

function prose(text = "") {
  return element("span", {}, ...text.split("`").map((part, place) => (place % 2 ? element("code", {}, part) : part)));
}

function fieldRow(name, schema, required, input) {
  const need = required ? "required" : schema.default == null ? "" : `default ${JSON.stringify(schema.default)}`;
  const cells = [element("code", {}, name), typeOf(schema), need, prose(schema.description), input];
  return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
}

function operation(method, path, { description, parameters = [], requestBody, responses }) {
  const body = requestBody && resolve(requestBody.content["application/json"].schema);
  const returned = responses[200]?.content["application/json"].schema;
  const inputs = parameters.map(({ name, required }) => element("input", { ariaLabel: name, required }));
  const rows = [
    ...parameters.map(({ name, schema, required }, place) => fieldRow(name, schema, required, inputs[place])),
    ...Object.entries(body?.properties ?? {}).map(([name, each]) => fieldRow(name, each, body.required?.includes(name))),
  ];
  const editor = body && element("textarea", { rows: 2, ariaLabel: "Body", value: JSON.stringify(body.examples[0]) });
  const output = element("pre");
  const onsubmit = latest(output, async (signal) => {
    const query = new URLSearchParams();
    let url = path.slice(1);
    parameters.forEach((parameter, place) => {
      const { value } = inputs[place];
      if (parameter.in === "path") url = url.replace(`{${parameter.name}}`, encodeURIComponent(value));
      else if (value) query.set(parameter.name, value);
    });
    const response = await send(method, `${url}?${query}`, editor?.value, signal);
    const isJson = response.ok && response.status !== 204 && response.headers.get("content-type").includes("json");
    const text = isJson ? JSON.stringify(await response.json(), null, 2) : await response.text();
    output.textContent = `${response.status} ${response.statusText}\n${text}`;
  });
  return element(
    "form",
    { className: "operation", onsubmit },
    element("h2", {}, element("code", {}, `${method} ${path}`)),
    element("p", {}, prose(description)),
    element("table", {}, ...rows),
    returned && Object.keys(returned).length > 0 && element("p", { className: "note" }, `Returns ${typeOf(returned)}`),
    editor,
    element("button", {}, "Send"),
    output,
  );
}

for (const [path, methods] of Object.entries(specification.paths)) {
  for (const [method, details] of Object.entries(methods)) {
    byId("operations").append(operation(method.toUpperCase(), path, details));
  }
}
