"""The `.conv` files of Xiaohuangji and other Chinese corpora: `E` starts a dialogue, and `M` a turn."""

import re

from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.rows import Numbered, Rows
from latentgen.files.text import iter_lines

_LINE = re.compile(r"E$|M(?:\s|$)")


def matches(document: Document) -> bool:
    return "E" in document.head and document.mostly(_LINE.match) and any(line[0] == "M" for line in document.head)


def read(document: Document) -> list[Rows]:
    return [Rows(document.name, "line", lambda: _dialogues(document))]


def _dialogues(document: Document) -> Numbered:
    start = 1
    turns: list[str] = []
    for number, line in enumerate(map(str.strip, iter_lines(document.text)), 1):
        if line == "E":
            if turns:
                yield start, turns
            start, turns = number, []
        elif _LINE.match(line):
            turns.append(line[2:])
        elif line:
            raise UserError(f"{document.name}, line {number}: expected 'E', or 'M' and a turn.")
    if turns:
        yield start, turns
