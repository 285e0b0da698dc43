import re
import runpy
from functools import partial
from importlib.metadata import distribution

from latentgen.text.language import Language, Tagged, bare_words, tags_for_spans
from latentgen.text.once import once
from latentgen.text.spans import find_spans
from latentgen.text.tag_meanings import PENN_TREEBANK

_SPACED_WORD = re.compile(r" ?(?:\w+(?=n't)|n't|'\w+|\w+|[^\w\s])")
# Corpora often come tokenised: "I do n't know ." or "I ’ m here".
_SPLIT_CONTRACTION = re.compile(r"(?<=\w) ?' ?(?=(?:s|t|m|d|re|ve|ll)\b(?!'))")
_STRAY_SPACE = re.compile(r" (?=[,.!?;:]+(?: |$)|n't\b)")
_LONE_I = re.compile(r"(?<!\S)i(?=[ ',!?]|\.?$)")
_LOWER_CASE_OPENING = re.compile(r"^[a-z]+\b")


@once
def _tagger() -> partial[list[list[str]]]:
    """`textblob.en.parser.find_tags`. Importing its package would load NLTK, SciPy and pandas, which takes seconds."""
    locate = distribution("textblob").locate_file
    text = runpy.run_path(str(locate("textblob/_text.py")))
    lexicon = text["Lexicon"](str(locate("textblob/en/en-lexicon.txt")))
    lexicon.load()
    return partial(text["find_tags"], lexicon=dict(dict.items(lexicon)), language="en")


def tagger_lexicon() -> dict[str, str]:
    """The usual tag of each word that the tagger knows, in the case that it knows it."""
    return _tagger().keywords["lexicon"]


class English(Language):
    name = "en"
    tagger = "textblob"
    tag_meanings = PENN_TREEBANK
    span_tags = tags_for_spans(number="CD", name="NNP", other="NN")

    def normalize(self, text: str) -> str:
        return super().normalize(text).replace("’", "'")

    def _tidy(self, text: str) -> str:
        text = _STRAY_SPACE.sub("", _SPLIT_CONTRACTION.sub("'", self.normalize(text)))
        return _LOWER_CASE_OPENING.sub(lambda word: word[0].capitalize(), _LONE_I.sub("I", text))

    def segment(self, text: str) -> Tagged:
        words = self._split(text)
        return Tagged(words, [tag for _, tag in _tagger()([word.strip() for word in words])])

    def split(self, text: str) -> list[str]:
        return super().split(text) if find_spans(text) else self._split(text)

    def words(self, text: str) -> list[str]:
        return bare_words(self._split(text))

    def _split(self, text: str) -> list[str]:
        return _SPACED_WORD.findall(self.normalize(text))
