"""Cleaning the text of a turn."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from latentgen.corpus.messages import (
    ASSISTANT_ROLES,
    TEXT_KEYS,
    USER_ROLES,
    field,
    is_trained_on,
    is_unspoken_role,
    speaker_of,
    spoken_content,
    uses_tool,
)
from latentgen.corpus.row_log import RowLog
from latentgen.files.limits import MAX_CHARACTERS, MAX_TURNS

# A post, its replies and its context, as one row gives them.
Exchange = tuple[str, Sequence[str], tuple[str, ...]]

# Terminal colours, control characters that are not white space, zero-width spaces and byte-order marks.
# Joiners stay, for emoji.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def clean_text(value: Any, log: RowLog) -> str:
    """A value as text, with single spaces and nothing invisible. A missing value is empty."""
    text = value if isinstance(value, str) else _as_text(value, log)
    if len(text) > MAX_CHARACTERS:
        raise log.error(f"a text of {len(text):,} characters is longer than the limit of {MAX_CHARACTERS:,}")
    if text.isprintable() and "  " not in text:  # the usual case, several times as fast
        return unicodedata.normalize("NFC", text.strip())
    if _HALF_CHARACTER.search(text):
        log.cut("holding half of an emoji, which was dropped")
    return legible(text)


def legible(text: str) -> str:
    """Clean a text as `clean_text` does, but with no limit on its length and no log."""
    return unicodedata.normalize("NFC", " ".join(_HALF_CHARACTER.sub("", _INVISIBLE.sub("", text)).split()))


def clean_texts(value: Any, log: RowLog) -> list[str]:
    """The spoken, non-empty texts in a value: one text, or a list of texts, of messages or of pairs of them."""
    texts = []
    for item in value if isinstance(value, (list, tuple)) else (value,):
        if isinstance(item, (list, tuple)):
            texts += clean_texts(item, log)
        elif _is_spoken(item) and (text := clean_text(item, log)):
            texts.append(text)
    return texts


def reply_texts(value: Any, log: RowLog) -> list[str]:
    """Return the replies in a value. Preference data repeats the whole conversation, and only its end is the reply."""
    if isinstance(value, list | tuple) and any(isinstance(turn, Mapping) for turn in value):
        if any(speaker_of(turn) in USER_ROLES for turn in value):
            value = [turn for turn in value if speaker_of(turn) in ASSISTANT_ROLES][-1:]
        value = [turn for turn in value if not isinstance(turn, Mapping) or _is_answer(turn)]
    return clean_texts(value, log)


def check_turn_count(count: int, log: RowLog) -> None:
    if count > MAX_TURNS:
        raise log.error(f"a dialogue of {count:,} turns is longer than the limit of {MAX_TURNS:,}")


def _is_answer(message: Mapping[Any, Any]) -> bool:
    return is_trained_on(message) and not uses_tool(message, speaker_of(message))


def _is_spoken(turn: Any) -> bool:
    return isinstance(turn, str) or not is_unspoken_role(speaker_of(turn))  # the first test is only faster


def _as_text(value: Any, log: RowLog) -> str:
    if isinstance(value, Mapping):
        content = field(value, TEXT_KEYS)
        if content is None and value and not speaker_of(value):
            raise log.error(f"expected text, or an object with 'content' or 'text', but found the keys {[*value][:8]}")
        return _as_text(spoken_content(content), log)
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise log.error(f"expected text, but found a value of type {type(value).__name__}")
    if isinstance(value, float):
        return "" if value != value else f"{value:.15g}"  # NaN is a missing value in pandas
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
