import json
import os
import stat
import time
from dataclasses import replace

import pytest

from latentgen import UserError
from latentgen.conversation.terminal import Chat, LineReader, open_conversation
from tests.conversation.policy.scripted import Bot


@pytest.fixture
def chat(tmp_path, capsys):
    def run(typed, encoding="utf-8", state=None, **options):
        (path := tmp_path / "typed").write_bytes(typed.encode(encoding))
        with path.open("rb") as file:
            Chat(Bot().policy, open_conversation(state), LineReader(file.fileno()), state, **options).run()
        return capsys.readouterr().out

    return run


def test_collected_statements_are_acted_on_at_the_end_of_input(chat):
    assert chat("about the fee\n\non my card", show=True).splitlines() == [
        "you> about the fee",
        "     [SD 0.99, statement: listen -> collecting]",
        "you> on my card",
        "     [SD 0.99, statement: listen -> collecting]",
        "     [timeout: inform fee -> answered]",
        "bot> The fee is one coin a year.",
    ]


def test_a_time_out_fires_while_waiting_for_input(monkeypatch, capsys):
    reader, writer = os.pipe()
    chat = Chat(replace(Bot(timeout=0.01).policy, clock=time.time), open_conversation(None), LineReader(reader))
    states = []

    def type_on_once_answered(outcome):
        states.append(outcome.state)
        if outcome.event == "timeout":
            os.write(writer, b"bye\n")
            os.close(writer)

    monkeypatch.setattr(chat, "_print_outcome", type_on_once_answered)
    os.write(writer, b"about the fee\n")
    chat.run()
    os.close(reader)
    assert states == ["collecting", "answered", "closed"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_input_as_windows_saves_it(chat, encoding):
    typed = "send 5\n我的好朋友王小明\nyes\n"
    assert chat(typed.replace("\n", "\r\n"), encoding) == chat(typed.replace("\n", "\r")) == chat(typed)


def test_text_has_no_power_over_the_terminal(chat):
    shown = chat("send 5\n[red]\x1b[2J\x9b0m\nuseless\n")
    assert shown.count("[red]") == 4
    assert not {"\x1b", "\x9b"} & set(shown)


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX permissions")
def test_a_state_file_is_readable_only_by_its_owner(chat, tmp_path):
    state, umask = tmp_path / "state.json", os.umask(0)
    try:
        chat("hello\n", state=state)
    finally:
        os.umask(umask)
    assert stat.S_IMODE(state.stat().st_mode) == 0o600
    state.chmod(0o666)
    chat("", state=state)
    assert stat.S_IMODE(state.stat().st_mode) == 0o600


@pytest.mark.parametrize("is_terminal, last_action", [(True, "confirm"), (False, "inform")])
def test_a_yes_that_was_typed_ahead_does_not_confirm_but_a_scripted_one_does(capsys, is_terminal, last_action):
    reader, writer = os.pipe()
    os.write(writer, b"send 5 to Ann\nyes\n")
    os.close(writer)
    keyboard = LineReader(reader)
    keyboard.is_terminal = True
    while keyboard.typed_ahead < 3:  # two lines and the end
        time.sleep(0.001)
    keyboard.is_terminal = is_terminal
    Chat(Bot().policy, open_conversation(None), keyboard, as_json=True).run()
    os.close(reader)
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["action"] == last_action


def test_a_hand_over_is_saved_and_stays_silent_until_released(chat, tmp_path):
    state = tmp_path / "state.json"
    (row,) = map(json.loads, chat("useless\n/quit\nhello\n", state=state, as_json=True).splitlines())
    assert (row["act"], row["action"], row["reason"], len(row["transcript"])) == ("FW", "hand_over", "feedback", 2)
    shown = chat("hello\n/release\n/release\nwhat hours?\n", state=state).splitlines()
    assert [line[:4] for line in shown] == ["you>", "bot>", "you>", "bot>"]
    assert len(open_conversation(state).transcript) == 6


@pytest.mark.parametrize(
    "content, message",
    [
        ("my notes", "not a saved conversation"),
        ('{"format_version": 2, "latent": "none"}', "not a saved conversation"),
        ('{"format_version": 2, "transcript": []}', "Upgrade latentgen"),
        ('{"format_version": 1, "transcript": [], "state": "lost"}', r"damaged \(state"),
    ],
)
def test_another_file_is_not_taken_for_a_conversation(chat, tmp_path, content, message):
    (state := tmp_path / "state.json").write_text(content)
    with pytest.raises(UserError, match=message):
        chat("hello\n", state=state)
    assert state.read_text() == content
