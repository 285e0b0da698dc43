import gzip
import tracemalloc
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from latentgen.corpus.reading import read_bags
from latentgen.errors import UserError


@pytest.fixture
def low_limit(monkeypatch):
    monkeypatch.setattr("latentgen.files.limits.ANY_EXPANSION_UP_TO", 1 << 20)


def workbook_with(path, old, new):
    workbook = openpyxl.Workbook()
    workbook.active.append(["post", "reply"])
    workbook.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(old, new))
    return path


def test_three_gibibytes_of_one_character_are_refused_early(tmp_path):
    (tmp_path / "a.tsv.gz").write_bytes(gzip.compress(b"a" * (8 << 20)) * 384)
    tracemalloc.start()
    with pytest.raises(UserError, match=r"unpacks to more than the limit of \d+ MiB"):
        read_bags(tmp_path / "a.tsv.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500e6


def test_text_that_compresses_as_usual_may_be_any_size(tmp_path, low_limit):
    lines = (f"{'Is it so? ' * 9}{number}\t{number**3}\n" for number in range(12_000))
    (tmp_path / "a.gz").write_bytes(gzip.compress("".join(lines).encode()))
    assert len(read_bags(tmp_path / "a.gz")) == 12_000


def test_a_workbook_is_held_to_the_limit(tmp_path, low_limit):
    with pytest.raises(UserError, match="unpacks to more than the limit"):
        read_bags(workbook_with(tmp_path / "a.xlsx", b"</sheetData>", b" " * (4 << 20) + b"</sheetData>"))


def test_a_whole_sheet_merged_into_one_cell_is_refused(tmp_path):
    merged = b'</sheetData><mergeCells><mergeCell ref="A2:XFD1048576"/></mergeCells>'
    with pytest.raises(UserError, match="more merged cells than the limit"):
        read_bags(workbook_with(tmp_path / "a.xlsx", b"</sheetData>", merged))


@pytest.mark.parametrize(("rows", "length"), [(1, 4 << 20), (100, 50_000), (1_000_000, 1)])
def test_parquet_is_held_to_the_limit(tmp_path, low_limit, rows, length):
    table = pa.table({"post": pa.repeat("a" * length, rows), "reply": pa.repeat("b", rows)})
    pq.write_table(table, tmp_path / "a.parquet", compression="zstd")
    with pytest.raises(UserError, match="unpacks to more than the limit"):
        read_bags(tmp_path / "a.parquet")
