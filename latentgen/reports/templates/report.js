const PAGE = 50;
const SHOWN_REFERENCES = 4;
const byId = (id) => document.getElementById(id);
const { systems, measures, hasReferences, posts } = JSON.parse(byId("data").textContent);

// `append` makes text nodes of strings, so the users' text is never parsed as HTML.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

const folded = (label, nodes) => (nodes.length ? element("details", "", element("summary", "", label), ...nodes) : "");
const isMiss = ([, , wanted]) => wanted !== null;

function drawSlot(slot) {
  const [word, tag, wanted] = slot;
  if (!isMiss(slot)) return element("span", "", word, element("small", "", tag));
  return element("span", "miss", word || "∅", element("small", "", `${word ? tag : ""}→${wanted || "∅"}`));
}

function drawCandidate({ text, pattern, sentence, sketch, note, slots }) {
  const reply = slots.length
    ? element("div", "slots", ...slots.map(drawSlot))
    : element("div", "", text.trim() || element("i", "", "(empty reply)"));
  reply.title = text;
  const latent = sentence || (slots.length ? "" : pattern);
  const following = latent ? element("small", "", `following: ${latent}`) : "";
  return element("div", "", reply, following, note ? element("small", sketch ? "free" : "misfit", note) : "");
}

function drawAnswer({ scores, candidates: [best, ...others] }, system) {
  const figures = scores.map((score, measure) => (score === null ? "" : ` · ${measures[measure]} ${score.toFixed(2)}`));
  const heading = element("small", "", element("b", "", systems[system]), ...figures);
  const more = folded(`${others.length} more`, others.map(drawCandidate));
  return element("div", "answer", heading, drawCandidate(best), more);
}

function drawPost({ number, post, context, answers, references }) {
  const turns = context.map((turn) => element("div", "context", turn));
  const lines = references.map((reference) => element("div", "", reference));
  const rest = lines.splice(SHOWN_REFERENCES);
  return element(
    "tr",
    "",
    element("td", "", element("small", "", `${number}`), ...turns, post),
    element("td", "", ...answers.map(drawAnswer)),
    hasReferences ? element("td", "references", ...lines, folded(`${rest.length} more`, rest)) : "",
  );
}

posts.forEach((row, place) => {
  const candidates = row.answers.flatMap((answer) => answer.candidates);
  const replies = candidates.flatMap(({ text, pattern, sentence }) => [text, pattern, sentence]);
  row.number = place + 1;
  row.text = searchable([row.post, ...row.context, ...row.references, ...replies].join("\n"));
  row.best = row.answers.map((answer) => answer.candidates[0]);
});

const latentQuery = ({ pattern, sentence }) => `[${sentence || pattern}]`;
const leavesPattern = ({ sketch, note, slots }) => !sketch && (note || slots.some(isMiss));

let found = posts;

function showMore() {
  const shown = byId("posts").children.length;
  byId("posts").append(...found.slice(shown, shown + PAGE).map(drawPost));
  byId("more").hidden = shown + PAGE >= found.length;
}

// Posts that the judge did not read come last in either direction.
function sorted(rows) {
  const order = byId("order").value;
  byId("system").hidden = !order || systems.length < 2;
  if (!order) return rows;
  const [measure, direction] = order.split(" ").map(Number);
  const score = (row) => row.answers[byId("system").selectedIndex].scores[measure];
  const scored = rows.filter((row) => score(row) !== null).sort((a, b) => direction * (score(a) - score(b)));
  return [...scored, ...rows.filter((row) => score(row) === null)];
}

function show(matches) {
  const onlyMismatched = byId("mismatched").checked;
  found = sorted(posts.filter((row) => matches(row) && (!onlyMismatched || row.best.some(leavesPattern))));
  byId("count").textContent = `${found.length.toLocaleString("en")} of ${posts.length.toLocaleString("en")} posts`;
  byId("posts").replaceChildren();
  showMore();
}

// A query in square brackets is a whole pattern or latent sentence, as a click in the table of patterns writes it.
function search() {
  const query = byId("search").value.trim();
  const hasLatent = (row) => row.best.some((best) => latentQuery(best) === query);
  const terms = searchTerms(query);
  show(posts.some(hasLatent) ? hasLatent : (row) => terms.every((term) => term.test(row.text)));
}

byId("search").addEventListener("input", search);
for (const id of ["mismatched", "order", "system"]) byId(id).addEventListener("change", search);
byId("more").addEventListener("click", showMore);
for (const button of document.querySelectorAll(".latent")) {
  button.addEventListener("click", () => {
    byId("search").value = `[${button.textContent}]`;
    search();
    byId("replies").scrollIntoView();
  });
}
search();
