import json
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from latentgen.cli.app import app

JAPANESE = Path(__file__).parents[1] / "files/samples/sjis2.csv"  # too short for its encoding to be detected
COMMANDS = (
    "train,convert,inspect,generate,evaluate,score,ratings export,ratings summarize,"
    "acts train,acts tag,acts evaluate,trouble study,trouble train,trouble detect"
).split(",")


def run(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments), "--encoding", "shift_jis"], catch_exceptions=False).stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_that_reads_files_has_the_option(name):
    command = get_command(app)
    for word in name.split():
        command = command.commands[word]
    assert any("--encoding" in parameter.opts for parameter in command.params)


def test_the_encoding_reaches_the_commands_that_load_a_model(tmp_path):
    fixtures, greeting = Path(__file__).parents[1] / "fixtures", "おはようございます"
    (tmp_path / "ban.txt").write_bytes(greeting.encode("shift_jis"))
    files = ["--input", JAPANESE, "--ban-file", tmp_path / "ban.txt"]
    assert json.loads(run("generate", fixtures / "format-2-pos-sample", *files, "--json"))["post"] == "おはよう"
    tagged = run("acts", "tag", fixtures / "acts-format-2", "--input", tmp_path / "ban.txt", "--json")
    assert json.loads(tagged)["text"] == greeting
    log = f"dialogue,turn,question,system,user\n{greeting},0,O,Where to?,Bath\n"
    (tmp_path / "log.csv").write_bytes(log.encode("shift_jis"))
    verdict = run("trouble", "detect", fixtures / "trouble-format-1", "--input", tmp_path / "log.csv", "--json")
    assert json.loads(verdict)["dialogue"] == greeting


def test_the_encoding_reaches_every_file_of_a_command(tmp_path):
    assert json.loads(run("convert", JAPANESE))["responses"] == ["おはようございます"]
    assert json.loads(run("inspect", JAPANESE, "--language", "given", "--json"))["pairs"] == 1
    scores = run("score", JAPANESE, "--refs", JAPANESE, "--train", JAPANESE, "--unit", "char", "--json")
    assert json.loads(scores.splitlines()[0])["max_f1"] == 1
    run("ratings", "export", JAPANESE, "--refs", JAPANESE, "--out", tmp_path / "sheet.csv")
    assert "おはようございます" in (tmp_path / "sheet.csv").read_text(encoding="utf-8")
