"""Excel workbooks: one table for each visible sheet that has anything in it."""

import datetime
import io
import warnings
from functools import partial
from typing import Any

from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.rows import Rows

_ZIP_SIGNATURE = b"PK\x03\x04"
_OLD_OR_LOCKED_SIGNATURE = b"\xd0\xcf\x11\xe0"


def matches(document: Document) -> bool:
    return document.suffix == ".xlsx" or document.signature.startswith((_ZIP_SIGNATURE, _OLD_OR_LOCKED_SIGNATURE))


def read(document: Document) -> list[Rows]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no text
            workbook = openpyxl.load_workbook(io.BytesIO(document.data), data_only=True)
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise UserError(
            f"{document.name}: this is not a readable .xlsx workbook. "
            "Unpack a zip archive first; save an .xls or password-protected workbook as plain .xlsx."
        ) from error
    sheets = {sheet.title: _cells(sheet) for sheet in workbook.worksheets if sheet.sheet_state == "visible"}
    return [
        Rows(document.name, "row", partial(enumerate, cells, 1), "table", title)
        for title, cells in sheets.items()
        if any(map(any, cells))
    ]


def _cells(sheet: Any) -> list[list[str]]:
    # A sheet's stated size takes in cells that are only formatted, which may be a million rows down.
    filled = [place for place, cell in sheet._cells.items() if cell.value is not None] or [(1, 1)]
    height, width = map(max, zip(*filled, strict=True))
    rows = sheet.iter_rows(max_row=height, max_col=width, values_only=True)
    cells = [[_as_shown(value) for value in row] for row in rows]
    for merged in sheet.merged_cells.ranges:  # a post merged down beside its replies belongs to each of them
        for row in cells[merged.min_row : merged.max_row] if merged.min_col <= width else ():
            row[merged.min_col - 1] = cells[merged.min_row - 1][merged.min_col - 1]
    return cells


def _as_shown(value: object) -> str:
    from openpyxl.utils.escape import unescape

    match value:
        case None:
            return ""
        case str():
            return unescape(value)  # Excel stores a carriage return as _x000D_
        case bool():
            return str(value).upper()
        case float():
            return f"{value:.15g}"
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
    return str(value)
