"""The registry of file formats. A format is a module with the two functions of `Format`."""

from typing import Protocol

from latentgen.files.document import Document
from latentgen.files.formats import (
    conv,
    dailydialog,
    delimited,
    json_values,
    parlai,
    parquet,
    telegram,
    wechat,
    whatsapp,
    whatsapp_zip,
    xlsx,
)
from latentgen.files.rows import Rows


class Format(Protocol):
    def matches(self, document: Document) -> bool: ...

    def read(self, document: Document) -> list[Rows]: ...


# The first match wins. Binary formats come first, since the others look at the text.
FORMATS: list[Format] = [
    parquet,
    whatsapp_zip,
    xlsx,
    telegram,
    json_values,
    parlai,
    conv,
    dailydialog,
    whatsapp,
    wechat,
    delimited,
]


def format_of(document: Document) -> Format:
    return next(candidate for candidate in FORMATS if candidate.matches(document))
