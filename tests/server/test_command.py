import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from latentgen.cli.app import app
from latentgen.errors import UserError
from latentgen.server.http_server import Server
from tests.conversation.policy.scripted import Bot
from tests.server.running import Client

MODEL = str(Path(__file__).parents[1] / "fixtures" / "format-2-pos-sample")


def test_the_command_serves_what_generate_prints_and_stops_cleanly(tmp_path, capsys):
    (tmp_path / "bans.txt").write_text("tea\n")
    options = ["--set", "beam=3", "--ban-file", str(tmp_path / "bans.txt")]
    command = [sys.executable, "-m", "latentgen", "serve", MODEL, "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            app(["generate", MODEL, "Any more tea?", "-n", "2", "--json", *options], standalone_mode=False)
            client = Client(int(re.search(r"http://127\.0\.0\.1:(\d+)", server.stderr.readline())[1]))
            served = client.ok("POST", "/v1/candidates", {"post": "Any more tea?", "n": 2})
        finally:
            server.terminate()
        assert (server.stderr.read(), server.wait()) == ("", 0)
    printed = json.loads(capsys.readouterr().out)
    for candidate in printed["candidates"]:
        candidate["score"] = pytest.approx(candidate["score"], abs=1e-4)
    assert served == printed


def test_a_conversation_option_turns_conversations_on(tmp_path, monkeypatch):
    def load_policy(model, *, settings, **_):
        asked.update(settings)
        return Bot().policy

    asked, served = {}, []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("latentgen.conversation.policy.loading.load_policy", load_policy)
    monkeypatch.setattr(Server, "run", lambda server, _: served.extend(server.app.openapi()["paths"]))
    app(
        ["serve", MODEL, "--port", "0", "--timeout", "2", "--set", "expiry=9", "--set", "beam=3"], standalone_mode=False
    )
    assert asked == {"timeout": 2, "expiry": 9}
    assert "/v1/handovers" in served
    assert [path.name for path in tmp_path.iterdir()] == ["conversations.db"]


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(UserError, match=r"pip install .*\[serve\]"):
        app(["serve", MODEL], standalone_mode=False)
