import { byId, call, element, latest } from "./common.js";

const TYPING_PAUSE = 200; // milliseconds

export function startCandidates(model) {
  const latent = byId("latent");
  const bySentence = model.follows === "sentence";
  const latentOf = (candidate) => candidate.sentence ?? candidate.pattern?.join(" ") ?? "";

  async function ask(options, signal) {
    const context = byId("context").value.split("\n").filter((turn) => turn.trim());
    const body = { post: byId("post").value, context, words: true, ...options };
    return (await call("POST", "v1/candidates", body, signal)).candidates;
  }

  // With no tagger, the words stand above the pattern's own tags, if there is one for each.
  function slotsOf({ slots, words, pattern }) {
    return slots ?? words.map((word, place) => [word, pattern?.length === words.length ? pattern[place] : "", null]);
  }

  function wordOverTag([word, tag, wanted]) {
    const astray = wanted !== null;
    const title = (model.tags[tag] ?? "") + (astray ? ` (the pattern has ${wanted || "no word here"})` : "");
    const under = element("small", { className: astray ? "astray" : "" }, astray ? `${tag}→${wanted || "∅"}` : tag);
    return element("span", { className: "word", title }, element("span", {}, word || "∅"), under);
  }

  function card(candidate, pickable) {
    const words = slotsOf(candidate).map(wordOverTag);
    const parts = [
      element("span", { className: "words" }, ...words),
      element("span", { className: "note", title: "Score: higher is better" }, candidate.score.toFixed(2)),
      candidate.sentence && element("span", { className: "note whole" }, `Follows: ${candidate.sentence}`),
      candidate.note && element("span", { className: `note whole ${candidate.sketch ? "free" : "misfit"}` }, candidate.note),
    ];
    const properties = pickable ? { value: latentOf(candidate), onclick: () => pick(latentOf(candidate)) } : {};
    return element("li", {}, element(pickable ? "button" : "div", { className: "card", ...properties }, ...parts));
  }

  function show(list, candidates, pickable) {
    const none = element("li", { className: "note" }, "No reply was found.");
    list.replaceChildren(...(candidates.length ? candidates.map((each) => card(each, pickable)) : [none]));
  }

  const follow = latest(byId("latent-fault"), async (signal) => {
    const wanted = latent.value.trim();
    for (const button of byId("candidates").querySelectorAll("button")) button.ariaPressed = button.value === wanted;
    if (!wanted || !byId("post").value) return byId("followed").replaceChildren();
    show(byId("followed"), await ask({ n: 3, [bySentence ? "like" : "pattern"]: wanted }, signal), false);
  });

  function pick(text) {
    latent.value = text;
    follow();
  }

  byId("ask").onsubmit = latest(byId("fault"), async (signal) => {
    const candidates = await ask({ n: byId("n").valueAsNumber }, signal);
    show(byId("candidates"), candidates, Boolean(model.follows));
    if (model.follows) pick(latent.value || latentOf(candidates[0] ?? {}));
  });

  let typing;
  latent.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(follow, TYPING_PAUSE);
  };

  byId("context").hidden = !model.reads_context;
  byId("steering").hidden = !model.follows;
  if (["en", "zh"].includes(model.language)) byId("candidates").lang = byId("followed").lang = model.language;
  if (bySentence) {
    byId("steering-title").textContent = "Follow a sentence";
    latent.placeholder = "Pick a candidate, or type an example reply";
    return;
  }
  byId("patterns").append(...model.patterns.map((tags) => element("option", { value: tags.join(" ") })));
  for (const tag of Object.keys(model.tags).filter((each) => !each.includes("|"))) {
    const onclick = () => pick(`${latent.value.trim()} ${tag}`.trim());
    byId("tags").append(element("button", { title: model.tags[tag] ?? "", onclick }, tag));
  }
}
