"""Writing a rating sheet so that a spreadsheet shows its text as it is, and runs none of it."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from latentgen.reports.ratings.key import CRITERIA, SCALE

_FORMULA_SIGN = "[-=+@－＝＋＠]"
# What Excel would run, or rewrite as a number or a date: "=1+1", "@you", "1/2", "233333333333".
_NOT_TEXT = re.compile(rf"\s*{_FORMULA_SIGN}|[\d\s.,:/%$()eE+-]*\d[\s.%)]*$")
# Where the list separator is a semicolon, Excel starts a new cell at each one, even within these quotes.
_AFTER_SEMICOLON = re.compile(rf';(?="*{_FORMULA_SIGN})')
_UNPRINTABLE = re.compile(r"[\x00-\x1f\ufffe\uffff]")
_TEXT_WIDTH, _NARROW_WIDTH = 50, 16


def write_spreadsheet(path: Path, rows: Sequence[Sequence[str]]) -> None:
    """A workbook if the name ends in .xlsx, and otherwise CSV."""
    rows = [[_UNPRINTABLE.sub(" ", cell) for cell in row] for row in rows]
    if path.suffix.lower() == ".xlsx":
        _write_workbook(path, rows)
        return
    # Without the byte-order mark, Excel reads the file in the system's code page and garbles Chinese.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(escape_cell, row) for row in rows)


def escape_cell(cell: str) -> str:
    cell = _AFTER_SEMICOLON.sub("; ", cell)
    return f"'{cell}" if _NOT_TEXT.match(cell) else cell


def _write_workbook(path: Path, rows: Sequence[Sequence[str]]) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.active
    sheet.freeze_panes = "A2"
    scale = DataValidation("whole", formula1=SCALE[0], formula2=SCALE[-1], allow_blank=True, showErrorMessage=True)
    scale.error = f"Give a whole number from {SCALE[0]} to {SCALE[-1]}."
    sheet.add_data_validation(scale)
    for row in rows:
        sheet.append([cell or None for cell in row])
    for heading, *cells in sheet.columns:
        letter, is_text = heading.column_letter, heading.value not in ("id", *CRITERIA)
        sheet.column_dimensions[letter].width = _TEXT_WIDTH if is_text else _NARROW_WIDTH
        if heading.value in CRITERIA:
            scale.add(f"{letter}2:{letter}{len(rows)}")
        for cell in cells if is_text else ():
            cell.data_type = "s"  # openpyxl takes text that starts with = for a formula
            cell.number_format = "@"
            cell.alignment = Alignment(wrap_text=True)
    book.save(path)
