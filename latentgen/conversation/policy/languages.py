"""Which of the bot's languages a chat message is in."""

import math
import re
from collections import Counter
from functools import cache
from json import loads
from typing import Literal, get_args

from latentgen.conversation.acts.taxonomy import STARTER
from latentgen.text.folding import fold

Language = Literal["en", "zh", "tr"]
LANGUAGES: tuple[Language, ...] = get_args(Language)
Rows = list[dict[str, str]]  # each with a text and an act

_HAN = re.compile(r"[\u3400-\u9fff]")
_LATIN_WORD = re.compile(r"[a-z]+")
_LEAST_EVIDENCE = 12  # in nats: "ok" and "no" say too little to change a conversation's language


def guess_language(text: str, *, least_evidence: float = _LEAST_EVIDENCE) -> Language | None:
    """Return the text's language, or None if there is too little evidence."""
    if 2 * len(_HAN.findall(text)) > len(_LATIN_WORD.findall(fold(text))):
        return "zh"
    odds = _turkish_odds()
    evidence = sum(odds.get(triple, 0.0) for triple in _triples(text))
    if abs(evidence) <= least_evidence:
        return None
    return "tr" if evidence > 0 else "en"


def starter_rows(language: Language) -> Rows:
    return list(map(loads, STARTER[language].read_bytes().splitlines()))


@cache
def _turkish_odds() -> dict[str, float]:
    """Log odds of Turkish against English for each letter trigram. The starter set has about as much of each."""
    turkish, english = _triple_counts("tr"), _triple_counts("en")
    return {triple: math.log((turkish[triple] + 0.5) / (english[triple] + 0.5)) for triple in turkish | english}


def _triple_counts(language: Language) -> Counter[str]:
    return Counter(triple for row in starter_rows(language) for triple in _triples(row["text"]))


def _triples(text: str) -> list[str]:
    return [f" {word} "[start : start + 3] for word in _LATIN_WORD.findall(fold(text)) for start in range(len(word))]
