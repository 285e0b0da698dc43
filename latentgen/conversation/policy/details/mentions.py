"""Mentions, which are spans of a message that give a value, and helpers shared by the extractors."""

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

    def overlaps(self, other: "Mention") -> bool:
        return self.start < other.end and other.start < self.end


def fold_aligned(text: str) -> str:
    """Fold the text one character at a time, so that its offsets stay the same."""
    return "".join(folded if len(folded := fold(character)) == 1 else character for character in text)


def blank(text: str, mentions: Iterable[Mention]) -> str:
    """Blank out the mentions, keeping the text's length."""
    for _, start, end in mentions:
        text = text[:start] + BLANK * (end - start) + text[end:]
    return text


def is_denied(folded: str, mention: Mention) -> bool:
    """Whether the user names the value only to rule it out, as in "50, not 40"."""
    return bool(_DENIED_BEFORE.search(folded[: mention.start]) or _DENIED_AFTER.match(folded, mention.end))


def any_of(spaced: str, chinese: str) -> re.Pattern[str]:
    """Compile a pattern for folded text that matches whole English or Turkish words, or a Chinese substring."""
    return re.compile(f"{START}(?:{spaced}){END}|{chinese}")
