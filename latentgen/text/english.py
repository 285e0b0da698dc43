import re
from collections.abc import Iterator
from importlib.metadata import distribution
from itertools import islice
from pathlib import Path
from typing import ClassVar

from latentgen.text.language import Entry, Language, Tagged, bare_words, tags_for_spans
from latentgen.text.once import once
from latentgen.text.spans import find_spans
from latentgen.text.tag_meanings import PENN_TREEBANK

_SPACED_WORD = re.compile(r" ?(?:\w+(?=n't)|n't|'\w+|\w+|[^\w\s])")
# Corpora often come tokenised: "I do n't know ." or "I ’ m here".
_SPLIT_CONTRACTION = re.compile(r"(?<=\w) ?' ?(?=(?:s|t|m|d|re|ve|ll)\b(?!'))")
_STRAY_SPACE = re.compile(r" (?=[,.!?;:]+(?: |$)|n't\b)")
_LONE_I = re.compile(r"(?<!\S)i(?=[ ',!?]|\.?$)")
_LOWER_CASE_OPENING = re.compile(r"^[a-z]+\b")
_NUMBER = re.compile(r"[0-9,.:/%$-]+")
_DICTIONARY_WORDS = 40_000
_CAPITALISED = 0.1  # the share of a word's uses
# textblob's tags for unknown words. The first pattern that is found decides.
_SUFFIX_TAGS = {
    re.compile("(?:ate|ify|ise|ize)$"): "VBP",
    re.compile("ed$"): "VBN",
    re.compile("(?:able|al|ful|ible|ient|ish|ive|less|tic|ous)$|-"): "JJ",
    re.compile("(?<![is])s$"): "NNS",
    re.compile("ly$"): "RB",
    re.compile("ing$"): "VBG",
}


@once
def tagger_lexicon() -> dict[str, str]:
    """Return the usual tag of each word in textblob's lexicon, which is case-sensitive.

    Only the data file is read: importing textblob would load NLTK, SciPy and pandas, which takes seconds.
    """
    path = Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt")))
    lines = path.read_text(encoding="utf-8").split("\n")
    entries = (line.strip().split(" ") for line in lines if line.strip() and not line.startswith(";;;"))
    return {entry[0]: entry[1] for entry in entries}


def _tag_word(word: str, is_first: bool) -> str:
    """Return the tag that `textblob.en.parser.find_tags` gives the word."""
    lexicon = tagger_lexicon()
    if tag := lexicon.get(word) or (is_first and lexicon.get(word.lower())):
        return tag
    if word.istitle():
        return "NNP"
    if _NUMBER.fullmatch(word):
        return "CD"
    return next((tag for suffix, tag in _SUFFIX_TAGS.items() if suffix.search(word)), "NN")


class English(Language):
    name = "en"
    tagger = "textblob"
    tag_meanings = PENN_TREEBANK
    span_tags = tags_for_spans(number="CD", name="NNP", other="NN")
    base_model = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    language_model_defaults: ClassVar[dict[str, object]] = {
        "predictor.encoder": "sentence-transformers/all-MiniLM-L6-v2"
    }

    def normalize(self, text: str) -> str:
        return super().normalize(text).replace("’", "'")

    def _tidy(self, text: str) -> str:
        text = _STRAY_SPACE.sub("", _SPLIT_CONTRACTION.sub("'", self.normalize(text)))
        return _LOWER_CASE_OPENING.sub(lambda word: word[0].capitalize(), _LONE_I.sub("I", text))

    def segment(self, text: str) -> Tagged:
        words = self._split(text)
        return Tagged(words, [_tag_word(word.strip(), place == 0) for place, word in enumerate(words)])

    def split(self, text: str) -> list[str]:
        return super().split(text) if find_spans(text) else self._split(text)

    def words(self, text: str) -> list[str]:
        return bare_words(self._split(text))

    def dictionary(self) -> Iterator[Entry]:
        import wordfreq

        for word, frequency in islice(wordfreq.get_frequency_dict("en").items(), _DICTIONARY_WORDS):
            for form, share in {word.capitalize(): _CAPITALISED, word: 1.0}.items() if word[0].isalpha() else ():
                first, *rest = self._split(form)
                for tag in {_tag_word(first, is_first=True), _tag_word(first, is_first=False)}:
                    yield Entry(form, (tag, *(_tag_word(each, False) for each in rest)), share * frequency)

    def _split(self, text: str) -> list[str]:
        return _SPACED_WORD.findall(self.normalize(text))
