"""Excel workbooks: one table for each visible sheet that has anything in it, with cells as Excel shows them."""

import datetime
import io
import re
import warnings
import zipfile
from collections import defaultdict
from functools import partial
from typing import Any

from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.limits import MAX_CELLS, MAX_MERGED_CELLS, check_unpacked_size
from latentgen.files.number_formats import format_datetime, format_number
from latentgen.files.rows import Rows

_ZIP_SIGNATURE = b"PK\x03\x04"
_OLD_OR_LOCKED_SIGNATURE = b"\xd0\xcf\x11\xe0"
_RANGE = re.compile(rb"""(?:mergeCell|hyperlink)\s[^<>]*?ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_NUMBERED_COLUMNS = 64  # these keep their places for --columns; empty columns further right are left out


def matches(document: Document) -> bool:
    return document.suffix == ".xlsx" or document.signature.startswith((_ZIP_SIGNATURE, _OLD_OR_LOCKED_SIGNATURE))


def read(document: Document) -> list[Rows]:
    import openpyxl

    try:
        _check_size(document)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no text
            workbook = openpyxl.load_workbook(io.BytesIO(document.data), data_only=True)
    except (UserError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise UserError(
            f"{document.name}: this is not a readable .xlsx workbook. "
            "Unpack a zip archive first; save an .xls or password-protected workbook as plain .xlsx."
        ) from error
    visible = (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible")
    sheets = {sheet.title: _filled_rows(sheet, document.name) for sheet in visible}
    return [Rows(document.name, "row", partial(iter, rows), "table", title) for title, rows in sheets.items() if rows]


def _check_size(document: Document) -> None:
    """Refuse what openpyxl would run out of memory on. It makes an object for every cell of a merged range."""
    from openpyxl.worksheet.cell_range import CellRange

    with zipfile.ZipFile(io.BytesIO(document.data)) as archive:
        check_unpacked_size(sum(part.file_size for part in archive.infolist()), document.stored_size, document.name)
        sheets = (archive.read(name) for name in archive.namelist() if "worksheets/" in name)
        spans = (span for xml in sheets if b"mergeCell" in xml or b"hyperlink" in xml for span in _RANGE.findall(xml))
        sizes = (CellRange(span.decode()).size for span in spans)
        if sum(size["rows"] * size["columns"] for size in sizes) > MAX_MERGED_CELLS:
            raise UserError(f"{document.name}: it has more merged cells than the limit of {MAX_MERGED_CELLS:,}.")


def _filled_rows(sheet: Any, name: str) -> list[tuple[int, list[str]]]:
    """The rows that hold anything, with their numbers."""
    texts: dict[int, dict[int, str]] = defaultdict(dict)
    # `_cells` is private, but `iter_rows` creates every cell up to the last, and read-only mode has no merged ranges.
    for (row, column), cell in sheet._cells.items():
        if cell.value is not None and (text := _as_shown(cell)):
            texts[row][column] = text
    for merged in sheet.merged_cells.ranges:  # a post merged down beside its replies belongs to each of them
        for row in range(merged.min_row + 1, merged.max_row + 1):
            if row in texts and merged.min_col in texts.get(merged.min_row, ()):
                texts[row][merged.min_col] = texts[merged.min_row][merged.min_col]
    filled = {column for cells in texts.values() for column in cells}
    columns = sorted(filled.union(range(1, min(max(filled, default=0), _NUMBERED_COLUMNS) + 1)))
    if len(texts) * len(columns) > MAX_CELLS:
        raise UserError(f"{name}#{sheet.title}: the table has more cells than the limit of {MAX_CELLS:,}.")
    return [(row, [texts[row].get(column, "") for column in columns]) for row in sorted(texts)]


def _as_shown(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    match value := cell.value:
        case str():
            return unescape(value)  # Excel stores a carriage return as _x000D_
        case bool():
            return str(value).upper()
        case int() | float():
            return format_number(value, cell.number_format)
        case datetime.date() | datetime.time() | datetime.timedelta():
            return format_datetime(value, cell.number_format)
    return str(value)
