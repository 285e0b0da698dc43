// Turns a query into the words and phrases that a row must all have.

const PHRASE_OR_WORD = /"([^"]*)"?|(\p{Script=Han}+)|[^\s"\p{Script=Han}]+/gu;
const SPACE_BESIDE_CHINESE = / +(?=\p{Script=Han})|(?<=\p{Script=Han}) +/gu;
const segmenter = Intl.Segmenter && new Intl.Segmenter("zh", { granularity: "word" });

const fold = (text) => text.normalize("NFKC").toLowerCase().replace(/[‘’]/g, "'").replace(/[“”]/g, '"');
// Spaces beside Chinese are dropped, so that segmented and unsegmented text find each other.
const searchable = (text) => fold(text).replace(SPACE_BESIDE_CHINESE, "");
const chineseWords = (run) => (segmenter ? Array.from(segmenter.segment(run), ({ segment }) => segment) : [run]);

// A term matches from the start of a word, so "tea" finds "teas" but not "steak".
function termPattern(term) {
  const wordStart = /^[a-z\d]/.test(term) ? "(?<![a-z\\d])" : "";
  return new RegExp(wordStart + term.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
}

function searchTerms(query) {
  const terms = [...fold(query).matchAll(PHRASE_OR_WORD)].flatMap(([word, phrase, chinese]) => {
    if (phrase !== undefined) return [searchable(phrase)];
    return chinese ? chineseWords(chinese) : [word.replace(/^[,.!?;:。、]+|[,.!?;:。、]+$/g, "")];
  });
  // Punctuation around words is ignored, unless the query has nothing else.
  return (terms.some(Boolean) ? terms : [searchable(query).replaceAll('"', "")]).map(termPattern);
}
