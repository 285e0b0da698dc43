"""The registry of languages, and how to tell which one a corpus is in."""

import random
import re
from collections.abc import Iterable, Sequence

from latentgen.errors import UserError
from latentgen.text.chinese import Chinese
from latentgen.text.english import English
from latentgen.text.given import Given
from latentgen.text.language import Language

# A language's first entry has its default tagger.
LANGUAGES: list[Language] = [Chinese("jieba"), Chinese("rjieba"), English(), Given()]

_DETECTION_SAMPLE = 2000
_HAN = re.compile(r"[\u3400-\u9fff]")
_ENGLISH_WORD = re.compile(r"\b[A-Za-z]+\b")
_OTHER_WORD = re.compile(r"[^\W\d_A-Za-z\u3400-\u9fff]+")


def get_language(name: str, tagger: str | None = None) -> Language:
    versions = [language for language in LANGUAGES if language.name == name]
    if not versions:
        raise UserError(f"There is no language '{name}'. Choose from: {_listed(x.name for x in LANGUAGES)}.")
    for language in versions:
        if tagger in (None, language.tagger):
            return language
    raise UserError(f"Language '{name}' has no tagger '{tagger}'. Choose from: {_listed(x.tagger for x in versions)}.")


def detect_language(texts: Sequence[str]) -> str:
    """The name of the language that most of the texts are in."""
    sampled = random.Random(0).sample(texts, min(len(texts), _DETECTION_SAMPLE))
    if 3 * sum(_brings_tags(text) for text in sampled) > len(sampled):  # posts need none
        return "given"
    sample = "\n".join(text[:200] for text in sampled)
    han, english, other = (len(script.findall(sample)) for script in (_HAN, _ENGLISH_WORD, _OTHER_WORD))
    # A few stray letters, as in "café" or an emoticon, are normal in both languages.
    if other > 5 + 0.1 * (han + english):
        raise UserError(
            "The text does not look like Chinese or English. Name its language: 'zh', 'en', or 'given' for words "
            "of your own split by spaces (--set language=given in train, --language given elsewhere)."
        )
    return "zh" if han > english else "en"


def _brings_tags(text: str) -> bool:
    tags = Given().tag(text).tags
    return len(tags) > 1 and all(tags)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))
