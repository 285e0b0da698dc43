import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from latentgen.cli.trouble import app
from latentgen.conversation.trouble.turns import Turn
from tests.conversation.trouble.calls import calls, write_log

FIXTURE = Path(__file__).parents[1] / "fixtures" / "trouble-format-1"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_log(tmp_path / "log.jsonl", calls(20))


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_train_then_detect_on_typed_texts():
    turns = [turn._replace(user=turn.user[:1]) for turn in calls(20)]
    write_log(Path("log.jsonl"), turns)
    trained = run("train", "--data", "log.jsonl", "--out", "model").stdout
    assert "text with next" in trained and "lists" not in trained
    rows = list(map(json.loads, run("detect", "model", "--input", "log.jsonl", "--json").stdout.splitlines()))
    assert [(row["dialogue"], row["turn"]) for row in rows] == [turn[:2] for turn in turns]
    assert [row["problem"] for row in rows if row["turn"] < 3] == [turn.problem for turn in turns if turn.turn < 3]
    assert all(0 < row["probability"] < 1 for row in rows)


def test_study_prints_its_tables_and_rules_or_json(monkeypatch):
    from latentgen.conversation.trouble import study

    monkeypatch.setattr(study, "TASKS", study.TASKS[3:4])
    printed = run("study", "--data", "log.jsonl").stdout
    assert all(part in printed for part in ("system knows", "IB1-IG", "100.0 ±0.0", 'if "i" in t then problem'))
    majority, _, ripper, _ = map(json.loads, run("study", "--data", "log.jsonl", "--json").stdout.splitlines())
    assert (majority["mean"]["precision"], ripper["task"], len(ripper["rules"])) == (None, 4, 2)


def test_detect_shows_text_as_text_warns_of_a_strange_system_and_loads_no_learner(cli):
    write_log(Path("odd.jsonl"), [Turn("[b]x", 0, "O", "Bonjour, que désirez-vous?", ("\x1b]0;x\x07[red]hi",))])
    result = cli("trouble", "detect", FIXTURE, "--input", "odd.jsonl", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "[b]x" in result.stdout and "[red]hi" in result.stdout and "\x1b" not in result.stdout
    assert "new to this detector" in result.stderr
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported and not {"torch", "sklearn"} & imported
