import csv
import json

import openpyxl
import pytest

from latentgen import Candidate, UserError
from latentgen.corpus.bags import Bag
from latentgen.reports.ratings.export import blind_sheet
from latentgen.reports.ratings.spreadsheet import write_spreadsheet
from latentgen.reports.ratings.summary import print_summary, summarize

BAGS = [Bag(f"今天第{n}次问你") for n in range(30)]
SYSTEMS = {
    name: [[Candidate(f"{word} {n}")] for n in range(30)] for name, word in (("alpha", "很 好"), ("beta", "不行"))
}
RISKY = ["=1+1", "+1", "-_-", "@你", " =A1", "\t=A1", "＝1+1", "1/2", "233333333333333333", "好;=1+1", '好;"=1']


@pytest.fixture
def sheet(tmp_path):
    """The rows of a sheet on which alpha's replies get 5, 4, 3 and beta's get 2, 4, 1."""
    (header, *rows), key = blind_sheet(SYSTEMS, BAGS, 20, seed=0)
    (tmp_path / "key.json").write_text(key.model_dump_json())
    return [header, *([*row[:3], *("543" if "好" in row[2] else "241")] for row in rows)]


@pytest.fixture
def summary_of(tmp_path):
    def run(*sheets, encoding="utf-8", delimiter=","):
        paths = [tmp_path / f"rater{n}.csv" for n in range(len(sheets))]
        for path, rows in zip(paths, sheets, strict=True):
            with path.open("w", encoding=encoding, newline="") as file:
                csv.writer(file, delimiter=delimiter).writerows(rows)
        return summarize(paths, tmp_path / "key.json")

    return run


def test_a_sheet_is_blind_shuffled_and_fixed_by_its_seed():
    rows, key = blind_sheet(SYSTEMS, BAGS, 20, seed=0)
    items = list(key.items.values())
    assert len(rows) == 1 + 2 * 20
    assert not any(name in str(rows) for name in (*SYSTEMS, "很 好"))
    assert {item.systems[0] for item in items[::2]} == set(SYSTEMS)  # neither always comes first
    assert [item.post for item in items] != sorted(item.post for item in items)
    for row_id, post, reply, *_ in rows[1:]:
        item = key.items[row_id]
        assert (post, "好" in reply) == (BAGS[item.post - 1].post, item.systems == ["alpha"])
    assert blind_sheet(SYSTEMS, BAGS, 20, seed=0) == (rows, key)
    assert not set(blind_sheet(SYSTEMS, BAGS, 20, seed=1)[1].items) & set(key.items)


def test_a_shared_reply_is_rated_once_with_its_context_in_view():
    rows, key = blind_sheet({"a": [[]], "b": [[Candidate(" ")]]}, [Bag("And you?", (), ("Hi.", "Fine."))], 5, seed=0)
    assert [row[1:4] for row in rows] == [["context", "post", "reply"], ["Hi. | Fine.", "And you?", "(empty reply)"]]
    assert [item.systems for item in key.items.values()] == [["a", "b"]]


@pytest.mark.parametrize("delimiter", ",;")
def test_no_csv_cell_runs_as_a_formula_whatever_the_list_separator(tmp_path, delimiter):
    write_spreadsheet(tmp_path / "sheet.csv", [["x", text] for text in [*RISKY, '好, "的"']])
    assert (tmp_path / "sheet.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
    assert not any(cell[0] in "=+-@＝\t12" for cell in cells)
    assert delimiter == ";" or cells[-1] == '好, "的"'


def test_a_workbook_holds_the_text_as_it_is(tmp_path):
    write_spreadsheet(tmp_path / "sheet.xlsx", [["id", "reply", "fluency"], *(["x", text, ""] for text in RISKY)])
    cells = openpyxl.load_workbook(tmp_path / "sheet.xlsx").active["B"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text.replace("\t", " "), "s") for text in RISKY]


def test_ratings_go_to_the_system_that_earned_them(sheet, summary_of):
    harsher = [sheet[0], *([*row[:3], str(int(row[3]) - 1), *row[4:]] for row in sheet[1:])]
    summary = summary_of(sheet, harsher)
    alpha, beta = summary.systems
    assert (alpha["system"], alpha["posts"], alpha["fluency"]) == ("alpha", 20, {"mean": 4.5, "interval": [4.5, 4.5]})
    assert (beta["fluency"]["mean"], beta["informativeness"]["mean"]) == (1.5, 1)
    assert beta["fluency"]["p_value"] < 0.01
    assert beta["relevance"]["p_value"] == 1
    assert summary.agreement["fluency"]["exact"] == 0
    assert summary.agreement["informativeness"] == {"alpha": 1, "exact": 1}


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("utf-8-sig", ","), ("gbk", ","), ("utf-16", "\t"), ("utf-8", ";")]
)
def test_a_sheet_is_read_however_it_was_sorted_and_saved(sheet, summary_of, encoding, delimiter):
    header = ["备注", "Informativeness (1-5)", "Relevance", " FLUENCY", "reply", "post", "ID"]
    rows = [["", f"{row[5]}.0", "４", f" {row[3]},00", *row[2::-1]] for row in sorted(sheet[1:], reverse=True)]
    edited = [["评分表", *[""] * 6], header, *rows, [""] * 7, ["评完了"]]
    assert summary_of(edited, encoding=encoding, delimiter=delimiter) == summary_of(sheet)


def test_blanks_are_left_out_and_counted(sheet, summary_of, capsys):
    summary = summary_of([sheet[0], *([*row[:5], ""] for row in sheet[1:11])])
    assert [(row["posts"], row["fluency"]["mean"], row["informativeness"]) for row in summary.systems] == [
        (5, 5, None),
        (5, 2, None),
    ]
    print_summary(summary)
    assert "leaves 100 of 120 ratings blank" in capsys.readouterr().out
    json.dumps(summary.rows, allow_nan=False)


@pytest.mark.parametrize(
    ("row", "column", "value", "message"),
    [
        (2, 3, "6", r"rater0\.csv, row 3: fluency is '6'"),
        (2, 4, "3.5", r"row 3: relevance is '3\.5'"),
        (2, 5, "好", "row 3: informativeness"),
        (2, 0, "x00000-0002", "row 3: the id .* is not in the key"),
        (0, 4, "notes", "no column named relevance"),
        (0, 1, "fluency 2", "several fluency columns"),
    ],
)
def test_a_bad_cell_is_named(sheet, summary_of, row, column, value, message):
    sheet[row][column] = value
    with pytest.raises(UserError, match=message):
        summary_of(sheet)


def test_nothing_is_counted_twice_and_nothing_is_made_of_no_ratings(sheet, summary_of, tmp_path):
    with pytest.raises(UserError, match=r"row 42: .* is in row 2 too"):
        summary_of([*sheet, sheet[1]])
    with pytest.raises(UserError, match="no ratings yet"):
        summary_of(sheet[:1])
    with pytest.raises(UserError, match="given twice"):
        summarize([tmp_path / "rater0.csv"] * 2, tmp_path / "key.json")
    with pytest.raises(UserError, match="is not a key"):
        summarize([tmp_path / "rater0.csv"], tmp_path / "rater0.csv")
