"""The registry of file formats. A format is a module with the two functions of `Format`."""

from typing import Protocol

from latentgen.files.document import Document
from latentgen.files.formats import chat_export, conv, dailydialog, delimited, json_values, parlai, parquet, xlsx
from latentgen.files.rows import Rows


class Format(Protocol):
    def matches(self, document: Document) -> bool: ...

    def read(self, document: Document) -> list[Rows]: ...


# The first match wins. Binary formats come first, since the others look at the text.
FORMATS: list[Format] = [
    parquet,
    xlsx,
    json_values,
    parlai,
    conv,
    dailydialog,
    chat_export,
    delimited,
]


def format_of(document: Document) -> Format:
    return next(candidate for candidate in FORMATS if candidate.matches(document))
