"""JSON and JSON Lines, under either name: any number of values, one after another."""

import json
import re
from typing import Any

from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.limits import MAX_NESTING
from latentgen.files.rows import Numbered, Rows

_SUFFIXES = (".json", ".jsonl", ".ndjson")
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
# A bracket alone proves nothing: posts open with emoticons such as [哈哈].
_OPENING = re.compile(rf"\s*(?:\[\s*(?=[\[{{]))*+(?:\{{\s*{_STRING}\s*:|\[\s*{_STRING}\s*,)")
# Between values, files that were joined leave byte-order marks, and chat models leave code fences.
_GAP = re.compile(r"(?:[\s,\ufeff]+|```\w*)*+")
# Numbers stay as they were written, since a reply may be "1.50". NaN is how pandas writes a missing value.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def matches(document: Document) -> bool:
    if document.suffix in _SUFFIXES:
        return True
    if not (_OPENING.match(document.text) and document.mostly(lambda line: line[0] in '[]{}"')):
        return False
    # Either end will do: a file may be cut short, or be one line that is longer than the head.
    return document.head[0].endswith(tuple("[]{},")) or document.text[-100:].rstrip().endswith(("]", "}"))


def read(document: Document) -> list[Rows]:
    return [Rows(document.name, "line", lambda: _values(document.text, document.name))]


def _values(text: str, name: str) -> Numbered:
    line, start, end = 1, 0, 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
            too_deep = text.count("[", start, end) + text.count("{", start, end) > MAX_NESTING and _too_deep(value)
        except json.JSONDecodeError as error:
            began = f" in the value that starts on line {line}" if error.lineno != line else ""
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            raise UserError(
                f"{name}, line {error.lineno}, column {error.colno}: invalid JSON{began} ({cause})."
            ) from None
        except RecursionError:
            too_deep = True
        if too_deep:
            raise UserError(f"{name}, line {line}: the JSON is nested deeper than the limit of {MAX_NESTING} levels.")
        yield line, value


def _too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(MAX_NESTING):
        children = (child for parent in level for child in (parent.values() if isinstance(parent, dict) else parent))
        level = [child for child in children if isinstance(child, (list, dict))]
    return bool(level)
