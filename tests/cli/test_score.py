import json

import pytest


@pytest.fixture
def folder(tmp_path):
    files = {
        "replies.txt": "I like tea.\nDogs are better.\n",
        "ref.0": "I like tea.\nNo.\n",
        "ref.1": "No thanks.\nDogs are better.\n",
        "posts.txt": "Tea?\nCats?\n",
        "train.tsv": "Some tea?\tYes please.\nAny cats?\tTwo.\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize("options", [["--no-judge"], []], ids=["no judge", "judge not fetched"])
def test_score_prints_json_and_writes_a_report_without_torch(cli, folder, options):
    command = "score replies.txt replies.txt --refs ref.0 ref.1 --posts posts.txt --train train.tsv --report r.html"
    result = cli(*command.split(), *options, "--json", cwd=folder, env={"PYTHONPROFILEIMPORTTIME": "1"})
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [row["system"] for row in rows[2:]] == ["constant", "parrot", "retrieval", "shuffled", "human"]
    assert rows[0]["bleu"] == [100] * 4
    assert rows[1]["p_values"]["bleu"] == [1] * 4
    assert "Dogs are better." in (folder / "r.html").read_text(encoding="utf-8")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "sacrebleu" in imported
    assert "torch" not in imported
    assert "Sense was not measured" in result.stderr


def test_scores_are_printed_even_if_their_file_cannot_be_written(cli, folder):
    result = cli("score", "replies.txt", "--no-judge", "--table", "ref.0/scores.csv", cwd=folder)
    assert result.returncode == 1
    assert "distinct-1" in result.stdout
    assert "cannot be written" in result.stderr


def test_unequal_files_end_with_their_counts_and_no_traceback(cli, folder):
    result = cli("score", "-", "--refs", "ref.0", cwd=folder, stdin="one\ntwo\nthree\n")
    assert (result.returncode, result.stdout) == (1, "")
    assert "standard input has replies to 3 posts, but there are 2 in ref.0" in result.stderr
    assert len(result.stderr.splitlines()) <= 2
