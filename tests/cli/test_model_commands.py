import json
import subprocess
import sys

import pytest

from tests.toy import TINY, toy_bags, write_bags

TINY_OPTIONS = [f"--set={name}={value}" for name, value in TINY.items()]


def test_help_loads_none_of_the_machinery():
    command = [sys.executable, "-X", "importtime", "-m", "latentgen", "train", "--help"]
    imported = {
        line.rpartition("|")[2].strip()
        for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    }
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "jieba", "latentgen.config"}


def test_the_chinese_demo_trains_and_answers_every_line_in_order(cli, tmp_path):
    trained = cli("train", "--steps", 20, *TINY_OPTIONS, cwd=tmp_path)
    assert trained.returncode == 0, trained.stderr
    assert "left" in trained.stderr and "on dev" in trained.stderr
    assert "BLEU-2" in trained.stdout and "BLEU-2" not in trained.stderr
    assert trained.stdout.splitlines()[-1].strip().startswith("latentgen generate runs/demo-zh ")
    assert (tmp_path / "runs" / "demo-zh" / "report.html").exists()

    posts = ["今天好热啊", "", "今天好熱啊😀", "我的 iPhone 坏了", "热" * 200_000, "今天好热啊"]
    answered = cli("generate", "runs/demo-zh", "--input", "-", "-n", 2, "--json", stdin="\n".join(posts), cwd=tmp_path)
    lines = [json.loads(line) for line in answered.stdout.splitlines()]
    assert [line["post"] for line in lines] == posts
    for line in lines:
        assert [list(candidate) for candidate in line["candidates"]] == [
            ["text", "pattern", "sentence", "score", "sketch", "source"]
        ] * 2
        assert all(candidate["text"] and "\ufffd" not in candidate["text"] for candidate in line["candidates"])


def test_plain_output_is_one_reply_a_line(cli, toy_run):
    answered = cli("generate", toy_run, "Any more tea?", "How about soup?", "--like", "We want rice.")
    assert (answered.stdout, answered.stderr) == ("I want tea.\nI want soup.\n", "")


def test_evaluate_takes_several_files_and_prints_json(cli, toy_run, tmp_path):
    files = [write_bags(tmp_path / f"{part}.jsonl", toy_bags()[part:20:2]) for part in (0, 1)]
    rows = [json.loads(line) for line in cli("evaluate", toy_run, "--data", *files, "--json").stdout.splitlines()]
    assert [row["system"] for row in rows] == [str(toy_run), "constant", "parrot", "retrieval", "shuffled", "human"]
    assert {"bleu", "max_f1", "lift", "echo", "distinct", "top_share", "stutter", "coverage"} <= rows[0].keys()
    assert "posts:20" in rows[0]["signature"]


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["train", "--set", "generator.widht=8"], "Did you mean 'generator.width'"),
        (["train", "pairs.tsv"], "Give a corpus with --data"),
        (["train", "--minutes", "1", "--steps", "1"], "one of minutes, steps"),
        (["train", "--data", "absent.tsv"], "absent.tsv: there is no such file"),
        (["generate", "absent", "Hi"], "no model folder absent"),
        (["generate", "absent"], "Give a post"),
    ],
)
def test_a_mistake_ends_with_a_short_message(cli, tmp_path, arguments, message):
    failed = cli(*arguments, cwd=tmp_path)
    assert (failed.returncode, failed.stdout) == (1, "")
    assert message in failed.stderr
    assert len(failed.stderr.splitlines()) <= 2
    assert not any(tmp_path.iterdir())
