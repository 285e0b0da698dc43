"""The registry of languages, and how to tell which one a corpus is in."""

import random
import re
from collections.abc import Iterable, Sequence

from latentgen.errors import UserError
from latentgen.text.chinese import Chinese
from latentgen.text.english import English
from latentgen.text.english_detection import other_language
from latentgen.text.given import Given
from latentgen.text.language import Language

# A language's first entry has its default tagger.
LANGUAGES: list[Language] = [Chinese("jieba"), Chinese("rjieba"), English(), Given()]

_DETECTION_SAMPLE = 2000
_HAN = re.compile(r"[\u3400-\u9fff]")
_LATIN_WORD = re.compile(r"\b[A-Za-z\u00c0-\u024f\u1e00-\u1eff]+\b")
_OTHER_WORD = re.compile(r"[^\W\d_A-Za-z\u00aa-\u024f\u1e00-\u1eff\u3400-\u9fff]+")
_NO_TAGGER = """and there is no tagger for it. These options work:
  train, without tags:     --set language=given --latent none (or --latent sentence)
  train, with your tags:   --set language=given, with each word of a reply written as word/TAG
  score and inspect:       --language given, which splits words at spaces
If the text is English or Chinese after all, give en or zh in place of given."""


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
    han, latin, other = (len(script.findall(sample)) for script in (_HAN, _LATIN_WORD, _OTHER_WORD))
    # A few stray letters, as in an emoticon, are normal in both languages.
    if other > 5 + 0.1 * (han + latin):
        raise UserError(f"The text does not look like Chinese or English, {_NO_TAGGER}")
    if han > latin:
        return "zh"
    if code := other_language([text[:200] for text in sampled]):
        raise UserError(f"The text looks like the language '{code}', not Chinese or English, {_NO_TAGGER}")
    return "en"


def _brings_tags(text: str) -> bool:
    tags = Given().tag(text).tags
    return len(tags) > 1 and all(tags)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))
