import json
from pathlib import Path

import pytest

from latentgen import Responder
from latentgen.cli.app import app
from latentgen.conversation.policy.intents_file import EXAMPLE

GENERATOR = Path(__file__).parents[1] / "fixtures" / "format-2-pos-sample"
FIRST_CHAT = [  # with the action and the intent that each line should lead to
    ("hello there!", "greet", None),
    ("I keep paying interest on my credit card", "listen", None),
    ("why is that?", "inform", "interest"),
    ("that is not what I meant", "clarify", None),
    ("please send $40 to Jake", "confirm", "transfer"),
    ("yes, do that", "inform", "transfer"),
    ("我的银行卡丢了", "listen", None),
    ("该怎么办？", "ask", "block_card"),
    ("8832", "confirm", "block_card"),
    ("先不用了", "cancel", None),
    ("hesabımda ne kadar param var?", "inform", "balance"),
    ("bu hiç işe yaramadı", "hand_over", None),
    ("alo", "silent", None),
]


@pytest.fixture
def chat(tmp_path, monkeypatch, capsys):
    """The command, in this process, with a real file as its input."""

    def run(*arguments, typed=""):
        (path := tmp_path / "typed").write_text(typed, encoding="utf-8")
        with path.open() as file:
            monkeypatch.setattr("sys.stdin", file)
            app(["chat", *map(str, arguments)], standalone_mode=False)
        return capsys.readouterr().out

    return run


def test_a_first_chat_needs_no_model_and_trains_once(chat, caplog):
    printed = chat("--json", "--timeout", 1000, typed="\n".join(text for text, *_ in FIRST_CHAT))
    rows = list(map(json.loads, printed.splitlines()))
    assert [(row["action"], row["intent"]) for row in rows] == [tuple(expected) for _, *expected in FIRST_CHAT]
    assert [rows[line]["replies"] for line in (5, 8, 10)] == [
        ["Done. I've sent $40 to Jake."],
        ["确认挂失尾号8832的卡吗？"],
        ["Bakiyeniz 12.480,75 TL."],
    ]

    assert "Learning" in caplog.text

    caplog.clear()
    printed = chat(GENERATOR, "--intents", EXAMPLE, typed="tell me a joke\nwhat is my balance?")
    assert "Learning" not in caplog.text
    generated = Responder.from_pretrained(GENERATOR).generate("tell me a joke")[0].text
    assert printed.splitlines()[1::2] == [f"bot> {generated}", "bot> Your balance is $1,250.40."]


def test_the_example_is_printed_to_start_from(chat):
    assert chat("--example") == EXAMPLE.read_text(encoding="utf-8")


def test_a_mistake_is_one_line(cli):
    result = cli("chat", "--threshold", 2, stdin="")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "Setting 'threshold' cannot be 2" in result.stderr
