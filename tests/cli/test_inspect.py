import json

import pytest

from latentgen.cli.inspect import inspect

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
