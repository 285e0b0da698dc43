import csv
import datetime

import openpyxl
import pytest

from latentgen.errors import UserError
from latentgen.files.tables import read_table

SHEET = [
    ["item", "reply", "score"],
    ["1", '他说"好", 然后走了; 真的', "2"],
    ["2", "第一行\n第二行", ""],
    ["3", "None", "0"],
]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_sheet_comes_back_however_excel_saved_it(tmp_path, delimiter, encoding, quoting):
    with (tmp_path / "sheet.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(SHEET)
    assert read_table(tmp_path / "sheet.csv") == SHEET


def test_a_declared_delimiter_is_obeyed(tmp_path):
    (tmp_path / "sheet.csv").write_text("sep=;\na,b;c,d\n")
    assert read_table(tmp_path / "sheet.csv") == [["a,b", "c,d"]]


def test_workbook_cells_are_text(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append([12, 2.0, 0.1 + 0.2, None, True, datetime.date(2024, 3, 1), "None"])
    workbook.save(tmp_path / "sheet.xlsx")
    assert read_table(tmp_path / "sheet.xlsx") == [["12", "2", "0.3", "", "TRUE", "2024-03-01", "None"]]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("sheet.csv", b'a,b\n1,"open\n2,x\n', "line 2: a quoted cell is not closed"),
        ("sheet.xlsx", b"PK\x03\x04 cut short", "not a readable .xlsx"),
        ("sheet.json", b'{"a": 1}', "expected a table"),
    ],
)
def test_what_is_no_table_is_refused(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(UserError, match=cause):
        read_table(tmp_path / name)


def test_a_cell_that_is_only_formatted_does_not_stretch_the_table(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["A", "B"])
    workbook.active["Z5000"].number_format = "0.00"
    workbook.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx") == [["A", "B"]]
