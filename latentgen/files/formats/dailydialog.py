"""DailyDialog text: one dialogue a line, each turn ended by `__eou__`."""

from latentgen.files.document import Document
from latentgen.files.rows import Numbered, Rows
from latentgen.files.text import iter_lines

_END_OF_TURN = "__eou__"


def matches(document: Document) -> bool:
    return document.suffix != ".csv" and document.mostly(lambda line: _END_OF_TURN in line)


def read(document: Document) -> list[Rows]:
    return [Rows(document.name, "line", lambda: _dialogues(document.text))]


def _dialogues(text: str) -> Numbered:
    for number, line in enumerate(map(str.strip, iter_lines(text)), 1):
        if line:
            yield number, line.removesuffix(_END_OF_TURN).split(_END_OF_TURN)
