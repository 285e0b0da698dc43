"""One message of a dialogue: who sent it, and which part of it was said to the other side."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from latentgen.corpus.columns import plain_name

TEXT_KEYS = ("content", "value", "text", "utterance", "message", "parts")
_ROLE_KEYS = ("role", "from", "speaker")

USER_ROLES = frozenset(
    "user human prompter customer client visitor caller enduser guest buyer inbound incoming "
    "用户 客户 顾客 访客 买家".split()
)
ASSISTANT_ROLES = frozenset(
    "assistant gpt chatgpt bot chatbot model ai agent support operator staff seller outbound outgoing "
    "客服 助手 坐席 卖家".split()
)
_NOTICE_ROLES = frozenset("system developer note event 系统".split())
_TOOL_ROLE = re.compile(r"tool.*|function.*|observation|ipython|environment")
TOOL_KEYS = ("tool_calls", "function_call", "tool_call_id")
_TOOL_PART = re.compile("tool|function", re.IGNORECASE)
_SPOKEN_PARTS = (None, "text", "input_text", "output_text")
# Some data sets write tool calls, their results and reasoning into the text.
_TOOL_MARKUP = re.compile(r"<(tool_call|tool_response|tool_result|function_?call)>.*?(?:</\1>|\Z)", re.DOTALL)
_REASONING = re.compile(r"\A\s*<(think|thinking)>.*?</\1>", re.DOTALL)

_plain_word = lru_cache(maxsize=256)(plain_name)  # the same few keys and roles come in every message


def is_message(value: Any) -> bool:
    return isinstance(value, Mapping) and speaker_of(value) != "" and field(value, TEXT_KEYS) is not None


def speaker_of(turn: Any) -> str:
    """Return the normalised role or name of the speaker, or "" for a bare text."""
    role = None if isinstance(turn, str) or not isinstance(turn, Mapping) else field(turn, _ROLE_KEYS)
    return "" if role is None else _plain_word(str(role))


def is_unspoken_role(role: str) -> bool:
    return role in _NOTICE_ROLES or bool(_TOOL_ROLE.fullmatch(role))


def uses_tool(message: Mapping[Any, Any], role: str) -> bool:
    """Whether it calls a tool or brings a tool's result."""
    if _TOOL_ROLE.fullmatch(role) or any(map(message.get, TOOL_KEYS)) or _is_tool_part(message):
        return True
    content = field(message, TEXT_KEYS)
    if isinstance(content, list):
        return any(isinstance(part, Mapping) and _is_tool_part(part) for part in content)
    return isinstance(content, str) and bool(_TOOL_MARKUP.search(content))


def is_trained_on(message: Mapping[Any, Any]) -> bool:
    """Whether the message may be a training reply. Fine-tuning files mark bad examples with `weight: 0`."""
    return message.get("weight") not in (0, "0", "0.0")


def spoken_content(content: Any) -> Any:
    """A message's content without pictures, reasoning, tool calls and their results."""
    if isinstance(content, list):
        content = " ".join(_part_text(part) if isinstance(part, Mapping) else str(part) for part in content)
    if isinstance(content, str) and "<" in content:
        return _TOOL_MARKUP.sub(" ", _REASONING.sub("", content))
    return content


def field(message: Mapping[Any, Any], keys: tuple[str, ...]) -> Any:
    """The value of the first of these keys that the message has, whatever its case."""
    for key in keys:  # the usual case, several times as fast
        if (value := message.get(key)) is not None:
            return value
    fields = {_plain_word(str(key)): value for key, value in message.items()}
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _is_tool_part(part: Mapping[Any, Any]) -> bool:
    if isinstance(kind := part.get("type"), str):
        return bool(_TOOL_PART.search(kind))
    return bool(part.get("functionCall") or part.get("functionResponse") or part.get("function_response"))


def _part_text(part: Mapping[Any, Any]) -> str:
    return str(part.get("text") or "") if part.get("type") in _SPOKEN_PARTS and not part.get("thought") else ""
