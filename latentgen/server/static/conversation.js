import { byId, call, describe, element, latest } from "./common.js";

const WAIT = 25; // seconds that one request for events stays open
const RETRY = 2000; // milliseconds

export function startConversation() {
  const log = byId("log");
  const fault = byId("fault");
  const report = (error) => (fault.textContent = describe(error));
  let name;
  let shown = 0; // the last event in the log
  let sending = Promise.resolve();

  function show(event) {
    shown = event.id;
    const heard = event.act ? `${event.act} ${event.confidence.toFixed(2)} · ` : "";
    const step = `${heard}${event.event}: ${event.action} ${event.intent ?? ""} → ${event.state}`;
    if (event.text) log.append(element("li", { className: "user" }, event.text));
    log.append(element("li", { className: "note" }, step.replaceAll("_", " ")));
    log.append(...event.replies.map((reply) => element("li", { className: "bot" }, reply)));
    log.scrollTop = log.scrollHeight;
  }

  function handover({ conversation, reason, transcript, suggestions }) {
    const release = () => call("POST", `v1/conversations/${conversation}/release`).then(() => listHandovers(), report);
    const title = element("strong", {}, conversation === name ? "This conversation" : conversation);
    const lines = transcript.map(({ speaker, text }) => element("p", {}, element("small", {}, speaker), text));
    return element(
      "li",
      { className: "handover" },
      element("div", { className: "row" }, title, element("button", { onclick: release }, "Release")),
      element("details", {}, element("summary", {}, `Transcript (reason: ${reason})`), ...lines),
      element("span", { className: "note" }, suggestions.length ? "Suggested replies" : "No reply to suggest"),
      element("ul", {}, ...suggestions.map(({ text, seen }) => element("li", {}, text))),
    );
  }

  const listHandovers = latest(fault, async (signal) => {
    const waiting = await call("GET", "v1/handovers", undefined, signal);
    const none = element("li", { className: "note" }, "Nobody. Ask the bot for a person to see a hand-over.");
    byId("handovers").replaceChildren(...(waiting.length ? waiting.map(handover) : [none]));
  });

  // Everything is drawn from the events, so a reply made by a time-out appears like any other.
  const watch = latest(fault, async (signal) => {
    name = sessionStorage.getItem("conversation") ?? `page-${crypto.getRandomValues(new Uint32Array(2)).join("")}`;
    sessionStorage.setItem("conversation", name);
    log.replaceChildren();
    for (let after = 0, wait = 0; !signal.aborted; ) {
      try {
        const path = `v1/events?conversation=${name}&after=${after}&wait=${wait}`;
        const events = await call("GET", path, undefined, signal);
        events.forEach(show);
        after = events.at(-1)?.id ?? after;
        if (!wait || events.some((event) => event.state === "handed_over")) listHandovers();
        wait = WAIT;
      } catch (error) {
        if (signal.aborted) return;
        report(error);
        wait = 0;
        await new Promise((resolve) => setTimeout(resolve, RETRY));
      }
    }
  });

  byId("say").onsubmit = (event) => {
    event.preventDefault();
    const message = byId("message");
    const [path, text, seen] = [`v1/conversations/${name}/turns`, message.value, shown];
    message.value = fault.textContent = "";
    sending = sending
      .then(() => call("POST", path, { text }))
      .catch((error) => {
        report(error);
        message.value ||= text;
      });
  };
  byId("restart").onclick = () => {
    sessionStorage.removeItem("conversation");
    watch();
  };
  // Not before the tab is opened, since a browser allows only a few open requests to one server.
  document.querySelector("[aria-controls=conversation]").addEventListener("click", () => watch());
  if (!byId("conversation").hidden) watch();
}
