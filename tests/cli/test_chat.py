import json
from functools import cache
from pathlib import Path

import pytest

from latentgen import Responder
from latentgen.cli.app import app
from latentgen.conversation.policy import loading
from latentgen.conversation.policy.intents_file import EXAMPLE
from latentgen.conversation.terminal import Chat

CONSENT = Path(__file__).with_name("consent.txt")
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


def test_the_bank_does_only_what_the_user_agreed_to(chat, monkeypatch):
    monkeypatch.setattr(loading, "cached_tagger", remembering(loading.cached_tagger))
    monkeypatch.setattr(loading, "read_intents", cache(loading.read_intents))
    monkeypatch.setattr(Chat, "_next_line", after_any_time_out(Chat._next_line))
    cases = dict(line.split(" => ") for line in CONSENT.read_text(encoding="utf-8").splitlines() if line[:1] != "#")
    done = {}
    for script in cases:
        rows = map(json.loads, chat("--json", typed=script.replace(" / ", "\n")).splitlines())
        actions = [row["details"] for row in rows if row["action"] == "inform" and row["details"]]
        done[script] = "; ".join(" | ".join(details[name] for name in sorted(details)) for details in actions) or "-"
    assert done == cases


def remembering(load):
    taggers = {}
    return lambda subject, *rest: taggers.get(subject) or taggers.setdefault(subject, load(subject, *rest))


def after_any_time_out(next_line):
    """A user who waits for the bot's reply to a statement."""

    def wait(chat):
        chat._report(chat.policy.flush(chat.conversation))
        return next_line(chat)

    return wait


def test_the_example_is_printed_to_start_from(chat):
    assert chat("--example") == EXAMPLE.read_text(encoding="utf-8")


def test_a_mistake_is_one_line(cli):
    result = cli("chat", "--threshold", 2, stdin="")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "Setting 'threshold' cannot be 2" in result.stderr
