import datetime
import tracemalloc
from pathlib import Path

import openpyxl
import pytest

from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_bags, read_posts
from latentgen.files.number_formats import format_datetime, format_number

SAMPLES = Path(__file__).parent / "samples"
ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'
MOMENT = datetime.datetime(2024, 3, 1, 14, 5, 9)


def test_cells_are_what_excel_shows_and_errors_are_counted(caplog):
    replies = [bag.responses[0] for bag in read_bags(SAMPLES / "values.xlsx")]
    assert replies == ["NA", "null", "TRUE", "15%", "$4.50", "02134", "9:30 AM", "1 Mar", "0.33", "0"]
    assert "skipped an Excel error cell in 2 rows, first at" in caplog.text
    assert "skipped 1 row with no reply" in caplog.text  # a formula that was never worked out


@pytest.mark.parametrize("text", ["post,reply,note\nA,#NAME?,\nB,#1 choice,#N/A\n", "A\t#VALUE!\nB\t#1 choice\n"])
def test_errors_that_excel_saved_as_text_are_no_replies(tmp_path, caplog, text):
    (tmp_path / "table").write_text(text)
    assert read_bags(tmp_path / "table") == [Bag("B", ("#1 choice",))]
    assert "Excel error cell in 1 row" in caplog.text


def test_a_far_cell_costs_no_memory_and_is_no_post():
    tracemalloc.start()
    bags = read_posts(SAMPLES / "far-cell.xlsx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert bags == [Bag("Hi", ("Hello",))]
    assert peak < 50e6


def test_a_cell_in_the_last_column_is_passed_over(tmp_path, caplog):
    workbook = openpyxl.Workbook()
    for row in [("post", "reply"), ("A", "B")]:
        workbook.active.append(row)
    workbook.active["XFD900"] = "x"
    workbook.save(tmp_path / "a.xlsx")
    assert read_bags(tmp_path / "a.xlsx") == [Bag("A", ("B",))]
    assert "row 900" in caplog.text


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.1255, "0.0%", "12.6%"),
        (2.5, "0", "3"),
        (1234567.891, "#,##0.00", "1,234,567.89"),
        (-4.5, '"$"#,##0.00', "-$4.50"),
        (-4.5, "#,##0.00_);[Red](#,##0.00)", "(4.50)"),
        (1234.5, ACCOUNTING, "$1,234.50"),
        (0, ACCOUNTING, "$-"),
        (9.9, "#,##0.00\\ [$€-407]", "9.90 €"),
        (12, '0" days"', "12 days"),
        (12, 'General" kg"', "12 kg"),
        (5551234567, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(555) 123-4567"),
        (5551234, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "555-1234"),
        (21340012, "00000\\-0000", "02134-0012"),
        (0.5, "#.##", ".5"),
        (1.5, "0.0#", "1.5"),
        (2500000, '0.0,,"M"', "2.5M"),
        (12345, "0.00E+00", "1.23E+04"),
        (1.5, "# ?/?", "1 1/2"),
        (0.25, "# ?/8", "2/8"),
        (13800138000, "General", "13800138000"),
        (2134, "@", "2134"),
    ],
)
def test_number_formats(value, code, shown):
    assert format_number(value, code) == shown


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (MOMENT, "dd/mm/yyyy hh:mm", "01/03/2024 14:05"),
        (MOMENT, "[$-F800]dddd\\,\\ mmmm\\ d\\,\\ yyyy", "Friday, March 1, 2024"),
        (MOMENT, 'yyyy"年"m"月"d"日";@', "2024年3月1日"),
        (MOMENT, "h:mm:ss AM/PM", "2:05:09 PM"),
        (MOMENT, "mm:ss", "05:09"),
        (MOMENT, "mmm-yy", "Mar-24"),
        (MOMENT, "mm-dd-yy", "2024-03-01"),
        (datetime.timedelta(hours=36, minutes=5), "[h]:mm", "36:05"),
    ],
)
def test_date_formats(value, code, shown):
    assert format_datetime(value, code) == shown
