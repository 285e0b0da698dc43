"""CSV with any usual delimiter, and tab-separated text with or without a spreadsheet's quoting."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import islice

from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.limits import MAX_CHARACTERS
from latentgen.files.rows import Numbered, Rows
from latentgen.files.text import iter_lines

_DELIMITERS = "\t;,|"  # on a tie, the one that is rarer in prose
_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?\r?\n')  # Excel's hint, on a line of its own
_QUOTED_CELL = re.compile(r'"(?<![^\t\n]")(?:[^"]++|"")*+"(?![^\t\r\n])')
_LETTER = re.compile(r"[^\W\d]")


def matches(document: Document) -> bool:
    return True  # any text is a table, if only of one column


def read(document: Document) -> list[Rows]:
    declared = _DECLARED_DELIMITER.match(document.text)
    delimiter = declared[1] if declared else _find_delimiter(document)
    if delimiter == "\t" and not _is_quoted(document):
        cells = partial(_split_at_tabs, document)
    else:
        cells = partial(_parse_quoted, document, delimiter)
    skipped = 1 if declared else 0
    return [
        Rows(document.name, "line", lambda: islice(cells(), skipped, None), "tabbed" if delimiter == "\t" else "table")
    ]


def _find_delimiter(document: Document) -> str:
    if document.suffix != ".csv" and document.mostly(lambda line: "\t" in line):
        return "\t"
    lines = [line[: MAX_CHARACTERS // len(document.head)] for line in document.head]  # within csv's limit on a cell

    def fit(delimiter: str) -> tuple[float, float]:
        """The share of rows that it splits, then the share that it splits into the usual number of cells."""
        rows = list(csv.reader((line.replace("\r", " ") for line in lines), delimiter=delimiter))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return (widths.total() / len(rows), max(widths.values()) / len(rows)) if widths else (0, 0)

    best = max(_DELIMITERS, key=fit)
    # In a table of one column, a semicolon or a bar here and there is text.
    one_column = 2 * fit(best)[0] <= 1 and not (lines and best in lines[0])
    return "," if document.suffix == ".csv" and one_column else best


def _is_quoted(document: Document) -> bool:
    """Whether quote marks in tab-separated text are a spreadsheet's. In most corpora they are just text."""
    text = document.text
    quoted = _QUOTED_CELL.findall(text)
    if not quoted or sum(cell.count('"') for cell in quoted) != text.count('"'):
        return False
    unquoted = _QUOTED_CELL.sub("_", text)
    if any('""' in cell[1:-1] for cell in quoted) or (
        len(quoted) > 1 and not _LETTER.search(unquoted.replace("_", ""))
    ):
        return _fits_lines(quoted) or not _is_rectangular(iter_lines(text))
    if not _fits_lines(quoted) or any("\t" in cell for cell in quoted):
        return _is_rectangular(iter_lines(unquoted)) and not _is_rectangular(iter_lines(text))
    # Excel quotes every cell with a comma, even between tabs.
    return "\r\n" in text and "," not in unquoted and all("," in cell for cell in quoted)


def _fits_lines(cells: list[str]) -> bool:
    return not any("\n" in cell for cell in cells)


def _is_rectangular(lines: Iterable[str]) -> bool:
    return len({line.count("\t") for line in lines if line.strip()}) == 1


def _split_at_tabs(document: Document) -> Numbered:
    return enumerate((line.split("\t") for line in iter_lines(document.text)), 1)


def _parse_quoted(document: Document, delimiter: str) -> Numbered:
    lines = (line + "\n" for line in iter_lines(document.text))
    # Strictly, or one unclosed quote would swallow the rows after it.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells or [""]
            start = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"a cell is longer than the limit of {MAX_CHARACTERS:,} characters, or its quote is never closed"
        elif "new-line" in str(error):
            cause = "a carriage return stands in a cell that is not quoted"
        else:
            cause = 'a quoted cell is not closed, or text follows it. Inside a quoted cell, write a quote mark as ""'
        raise UserError(f"{document.name}, line {start}: {cause}.") from None
