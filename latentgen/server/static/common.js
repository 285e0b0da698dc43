export const byId = (id) => document.getElementById(id);

// Strings become text nodes. Nothing on these pages is ever parsed as HTML.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

let askingForKey = null;

function askForKey() {
  askingForKey ??= new Promise((resolve) => {
    const input = element("input", { type: "password", required: true, pattern: "[!-~]+", ariaLabel: "API key" });
    const form = element("form", { className: "row" }, input, element("button", { className: "main" }, "Use key"));
    const ask = sessionStorage.getItem("key") ? "That key was wrong. Try again." : "This server needs its API key.";
    const dialog = element("dialog", {}, element("p", {}, ask), form);
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("key", input.value);
      dialog.close();
    };
    dialog.onclose = () => {
      dialog.remove();
      askingForKey = null;
      resolve();
    };
    document.body.append(dialog);
    dialog.showModal();
  });
  return askingForKey;
}

export async function send(method, path, body, signal) {
  for (;;) {
    const headers = { "Content-Type": "application/json" };
    if (sessionStorage.getItem("key")) headers.Authorization = `Bearer ${sessionStorage.getItem("key")}`;
    const response = await fetch(path, { method, headers, body, signal });
    if (response.status !== 401) return response;
    await askForKey();
  }
}

export async function call(method, path, body, signal) {
  const response = await send(method, path, body && JSON.stringify(body), signal);
  const content = await response.json();
  if (!response.ok) throw new Error(content.error.message);
  return content;
}

// A handler that shows its fault in `place`. Each call aborts the one before, so a slow answer cannot replace a newer one.
export function latest(place, work) {
  let controller;
  return async (event) => {
    event?.preventDefault();
    controller?.abort();
    const { signal } = (controller = new AbortController());
    place.textContent = "";
    try {
      await work(signal);
    } catch (error) {
      if (!signal.aborted) place.textContent = describe(error);
    }
  };
}

export const describe = (error) => (error instanceof TypeError ? "The server cannot be reached." : error.message);
