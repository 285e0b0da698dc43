import json

import pytest
from typer.testing import CliRunner

from latentgen import UserError
from latentgen.cli.ratings import app


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "test.tsv").write_text("今天好热\t多喝水\n我饿了\t去吃饭\n", encoding="utf-8")
    (tmp_path / "model.txt").write_text("是啊\n是啊\n", encoding="utf-8")
    return tmp_path


def run(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


def test_a_sheet_goes_out_and_comes_back_as_means(cli, folder):
    assert cli("ratings", "export", "model.txt", "--refs", "test.tsv", "--human", cwd=folder).returncode == 0
    blank = (folder / "ratings.csv").read_text(encoding="utf-8-sig")
    for rater in ("a.csv", "b.csv"):
        (folder / rater).write_text(blank.replace("是啊,,,", "是啊,4,2,1").replace(",,,", ",5,5,4"), encoding="utf-8")
    result = run("summarize a.csv b.csv --key ratings.key.json --json")
    *systems, last = map(json.loads, result.stdout.splitlines())
    assert {row["system"]: row["relevance"]["mean"] for row in systems} == {"model.txt": 2, "human": 5}
    assert (last["raters"], last["agreement"]["relevance"]["alpha"]) == (2, 1)
    assert "2.00 ±0.00" in run("summarize a.csv b.csv --key ratings.key.json").stdout


def test_export_never_overwrites_a_sheet(folder):
    (folder / "ratings.csv").write_text("hours of work")
    with pytest.raises(UserError, match="already exists"):
        run("export model.txt --refs test.tsv")
    assert (folder / "ratings.csv").read_text() == "hours of work"


@pytest.mark.parametrize(("options", "message"), [("", "need to see the posts"), ("--human", "needs --refs")])
def test_export_says_what_it_lacks(folder, options, message):
    with pytest.raises(UserError, match=message):
        run(f"export model.txt {options}")
    assert not list(folder.glob("ratings*"))
