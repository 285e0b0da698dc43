import json
import re
from pathlib import Path

import pytest

from latentgen.cli.inspect import inspect
from latentgen.text.english import English
from tests.toy import RIGHT_PATTERN, toy_bags

TRAIN = "a b\t[red]/X\na b\t[red]/X\nA  B\tgo/V on/P\nc\t[red]/X\nd\n"
TEST = "Ａb\t[RED]/X\ne\tno/X\n"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.tsv").write_text(TRAIN, encoding="utf-8")
    (tmp_path / "test.tsv").write_text(TEST, encoding="utf-8")
    return ["train.tsv", "test.tsv"]


def test_counts_duplicates_overlap_and_patterns(cli, files):
    train, test = map(json.loads, cli("inspect", *files, "--language", "given", "--json").stdout.splitlines())
    counts = {"bags": 3, "posts": 2, "pairs": 3, "repeated_pairs": 1, "respelled_posts": 1, "faulty_rows": 1}
    assert {key: train[key] for key in counts} == counts
    assert train["reply_words"] == {"min": 1, "median": 1, "mean": 1.33, "max": 2}
    assert train["commonest_replies"] == [{"text": "[red]/X", "bags": 2}]
    assert train["patterns"][0] == {"tags": ["X"], "share": 0.6667, "example": "[red]"}
    assert test["overlap"] == [{"source": "train.tsv", "posts": 1, "pairs": 1}]


def test_the_summary_shows_users_text_as_it_is(files, capsys):
    inspect(files, language="given")
    shown = capsys.readouterr().out
    assert "2  [red]/X" in shown
    assert "also in test.tsv: 1 of 2 posts (50.0%), 1 of 3 pairs" in shown


def test_parallel_files_are_one_corpus_whose_language_is_found(tmp_path, capsys):
    (tmp_path / "a.post").write_text("Are you free?\n")
    (tmp_path / "a.response").write_text("I am.\n")
    inspect([str(tmp_path / "a.post"), str(tmp_path / "a.response")], as_json=True)
    summary = json.loads(capsys.readouterr().out)
    assert (summary["language"], summary["patterns"][0]["tags"]) == ("en", ["PRP", "VBP", "."])


def test_a_model_shows_its_patterns_with_real_examples_and_what_the_tags_mean(toy_run, capsys):
    inspect([str(toy_run)], as_json=True)
    model = json.loads(capsys.readouterr().out)
    replies = {reply for bag in toy_bags() for reply in bag["responses"]}
    assert RIGHT_PATTERN in [pattern["tags"] for pattern in model["patterns"]]
    for pattern in model["patterns"]:
        assert pattern["example"] in replies
        assert English().tag(pattern["example"]).tags == pattern["tags"]
    inspect([str(toy_run)])
    assert re.search(r"PRP +personal pronoun.*PRP VBP NN \. +I want", capsys.readouterr().out, re.DOTALL)


def test_a_model_of_format_1_shows_its_patterns_without_examples(capsys):
    inspect([str(Path(__file__).parents[1] / "fixtures" / "format-1")])
    assert re.search(r"did not keep.*PRP VBP NN \.", capsys.readouterr().out, re.DOTALL)


def test_a_name_that_opens_with_a_tilde_is_a_file_like_any_other(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("~$pairs.tsv").write_text("Are you free?\tI am.\n")
    inspect(["~$pairs.tsv"], as_json=True)
    assert json.loads(capsys.readouterr().out)["pairs"] == 1
