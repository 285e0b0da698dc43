"""The text of one turn, and the exchanges that a dialogue's turns make."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from latentgen.corpus.columns import plain_name
from latentgen.corpus.row_log import RowLog
from latentgen.files.limits import MAX_CHARACTERS, MAX_TURNS

# A post, its replies and its context, as one row gives them.
Exchange = tuple[str, Sequence[str], tuple[str, ...]]

_ROLE_KEYS = ("role", "from", "speaker")
_TEXT_KEYS = ("content", "value", "text", "utterance", "message")
_USER_ROLES = {"user", "human", "prompter", "customer"}
_ASSISTANT_ROLES = {"assistant", "gpt", "chatgpt", "bot", "model", "ai", "agent"}
_UNSPOKEN_ROLES = {"system", "developer", "tool", "function", "functioncall", "observation"}
# Terminal colours, control characters that are not white space, zero-width spaces and byte-order marks.
# Joiners stay, for emoji.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")

_plain_word = lru_cache(maxsize=256)(plain_name)  # the same few keys and roles come in every message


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
    """What `clean_text` makes of a text, for a post that no limit applies to."""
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
    """The replies in a value. Preference data repeats the whole conversation there, and only its end is the reply."""
    if isinstance(value, list | tuple) and any(_role(turn) in _USER_ROLES for turn in value):
        value = [turn for turn in value if _role(turn) in _ASSISTANT_ROLES][-1:]
    return clean_texts(value, log)


def is_message(value: Any) -> bool:
    return isinstance(value, Mapping) and _role(value) != "" and _field(value, _TEXT_KEYS) is not None


def check_turn_count(count: int, log: RowLog) -> None:
    if count > MAX_TURNS:
        raise log.error(f"a dialogue of {count:,} turns is longer than the limit of {MAX_TURNS:,}")


def dialogue_exchanges(dialogue: Sequence[Any], log: RowLog) -> Iterator[Exchange]:
    """Each turn answers the one before it. Where roles are given, only the assistant's turns are replies."""
    check_turn_count(len(dialogue), log)
    turns = [turn for turn in dialogue if _is_spoken(turn)]
    texts = [clean_text(turn, log) for turn in turns]
    roles = [_role(turn) for turn in turns]
    if _ASSISTANT_ROLES.isdisjoint(roles):
        replies = [place for place in range(1, len(turns)) if roles[place] not in _USER_ROLES]
    else:
        replies = [place for place in range(1, len(turns)) if roles[place] in _ASSISTANT_ROLES]
    for place in replies:
        if len(replies) > 1 and not (texts[place - 1] and texts[place]):
            log.cut("at an empty turn")
        else:
            yield texts[place - 1], [texts[place]] if texts[place] else [], tuple(filter(None, texts[: place - 1]))
    if not replies or roles[-1] in _USER_ROLES:  # a last turn that awaits its reply
        yield texts[-1] if texts else "", [], tuple(filter(None, texts[:-1]))


def _is_spoken(turn: Any) -> bool:
    if isinstance(turn, str) or not isinstance(turn, Mapping):  # the first test is only faster
        return True
    only_calls_a_tool = turn.get("tool_calls") and not _field(turn, _TEXT_KEYS)
    return _role(turn) not in _UNSPOKEN_ROLES and not only_calls_a_tool


def _role(turn: Any) -> str:
    role = None if isinstance(turn, str) or not isinstance(turn, Mapping) else _field(turn, _ROLE_KEYS)
    return "" if role is None else _plain_word(str(role))


def _field(message: Mapping[Any, Any], keys: tuple[str, ...]) -> Any:
    fields = {_plain_word(str(key)): value for key, value in message.items()}
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _as_text(value: Any, log: RowLog) -> str:
    if isinstance(value, Mapping):
        content = _field(value, _TEXT_KEYS)
        if content is None and value and not _role(value):
            raise log.error(f"expected text, or an object with 'content' or 'text', but found the keys {[*value][:8]}")
        if isinstance(content, list):  # parts, of which some are text and some pictures
            return " ".join(str(part.get("text") or "") if isinstance(part, Mapping) else str(part) for part in content)
        return _as_text(content, log)
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise log.error(f"expected text, but found a value of type {type(value).__name__}")
    if isinstance(value, float):
        return "" if value != value else f"{value:.15g}"  # NaN is a missing value in pandas
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
