"""A stretch of a message that gives a value, and what the finders share."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from latentgen.text.folding import fold

HAN = "\u3400-\u9fff"
START, END = r"(?<![a-z\d])", r"(?![a-z\d])"  # of a word, also where it touches Chinese
BLANK = "\x00"
_DENIED_BEFORE = re.compile(
    rf"(?:{START}(?:not|instead of|rather than) (?:to |for )?|(?:不是|不要|不|别)[转汇打]?[给向]?)$"
)
_DENIED_AFTER = re.compile(rf" ?(?:degil|yerine){END}")


class Mention(NamedTuple):
    value: str
    start: int
    end: int


def aligned(text: str) -> str:
    """The text folded one character at a time, so that a position means the same in both."""
    return "".join(folded if len(folded := fold(character)) == 1 else character for character in text)


def blank(text: str, mentions: Iterable[Mention]) -> str:
    """The text with these stretches blanked out, at the same length."""
    for _, start, end in mentions:
        text = text[:start] + BLANK * (end - start) + text[end:]
    return text


def is_denied(folded: str, mention: Mention) -> bool:
    """Whether the user names it only to rule it out, as in "50, not 40"."""
    return bool(_DENIED_BEFORE.search(folded[: mention.start]) or _DENIED_AFTER.match(folded, mention.end))


def any_of(spaced: str, chinese: str) -> re.Pattern[str]:
    """A pattern for folded text: whole words in English or Turkish, or a stretch of Chinese."""
    return re.compile(f"{START}(?:{spaced}){END}|{chinese}")
