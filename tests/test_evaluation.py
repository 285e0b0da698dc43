import json

import pytest

import latentgen
from tests import fake_judge
from tests.toy import FOODS


def test_models_are_scored_beside_the_controls_and_leaks_are_named(toy_run, tmp_path):
    unseen = [(f"Do you eat {food}?", f"I want {food}.") for food in FOODS]
    seen = [(f"how about  {food} ?", f"I want {food}.") for food in ("tea", "rice")]
    card = latentgen.evaluate([toy_run, toy_run / "two-stage"], unseen + seen, n=2, report=tmp_path / "report.html")
    rows = {row["system"]: row for row in card.rows}
    assert list(rows) == [str(toy_run), str(toy_run / "two-stage"), "constant", "parrot", "retrieval"]
    assert (rows[str(toy_run)]["max_f1"], rows[str(toy_run)]["pos_edit_distance"]) == (1, 0)
    assert f"2 of the 18 test posts were in the training data of {toy_run}," in " ".join(card.warnings)
    assert "I want pizza." in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "training data" not in " ".join(latentgen.evaluate(toy_run, unseen, n=1).warnings)


def test_models_are_judged_and_their_scores_written(toy_run, tmp_path, monkeypatch):
    fake_judge.install(monkeypatch)
    data, table, each = [("Do you eat tea?", "I want tea.")], tmp_path / "scores.md", tmp_path / "each.jsonl"
    assert latentgen.evaluate(toy_run, data, n=1, table=table, per_post=each).rows[0]["sense"] == 1
    assert json.loads(each.read_text())["sense"] == 1
    assert "| sense |" in table.read_text(encoding="utf-8")
    assert "sense" not in latentgen.evaluate(toy_run, data, n=1, no_judge=True).rows[0]


def test_a_runs_own_files_are_not_overwritten(toy_run, toy_file):
    for option in ({"per_post": toy_run / "log.jsonl"}, {"per_post": toy_file}, {"table": toy_run / "README.md"}):
        with pytest.raises(latentgen.UserError, match="would overwrite"):
            latentgen.evaluate(toy_run, "missing.jsonl", **option)
