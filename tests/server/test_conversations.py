import os
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from latentgen.conversation.policy.state import Conversation
from latentgen.errors import UserError
from latentgen.server.conversation_service import ConversationService
from latentgen.server.store import Store
from tests.conversation.policy.scripted import Bot
from tests.server.running import answer_on, serving, until

FIXTURE = Path(__file__).parents[1] / "fixtures" / "conversations-db-1.sql"


@pytest.fixture
def bot():
    return Bot()


@pytest.fixture
def start(responder, bot, tmp_path, one_worker):
    return lambda: serving(responder, bot.policy, tmp_path / "conversations.db")


def say(client, name, *texts):
    return [client.ok("POST", f"/v1/conversations/{name}/turns", {"text": text}) for text in texts][-1]


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def test_a_conversation_goes_on_after_a_restart(start):
    with start() as client:
        assert say(client, "ann", "send 5 to Ann")["replies"] == ["Send 5 to Ann?"]
        assert say(client, "bob", "yes")["action"] == "greet"
    with start() as client:
        done = say(client, "ann", "yes")
        assert (done["action"], done["intent"], done["details"]) == ("inform", "send", {"amount": "5", "payee": "Ann"})
        assert len(client.ok("GET", "/v1/conversations/ann")["transcript"]) == 4


def test_a_time_out_fires_by_itself_and_reaches_a_waiting_client(start, bot, responder):
    with start() as client:
        heard = say(client, "ann", "I want soup")
        assert (heard["action"], heard["replies"]) == ("listen", [])
        waiting = client.send("GET", f"/v1/events?conversation=ann&after={heard['id']}&wait=50")
        say(client, "bob", "hello")
        bot.now += 5
        _, (event,) = answer_on(waiting)
        assert (event["event"], event["replies"]) == ("timeout", [responder.generate("I want soup")[0].text])
        assert [each["conversation"] for each in client.ok("GET", "/v1/events")] == ["ann", "bob", "ann"]

        waiting = client.send("GET", f"/v1/events?after={event['id']}&wait=50")
        client.ok("GET", "/health")
    assert answer_on(waiting) == (200, [])  # let go at shutdown, not cut off


def test_a_stored_database_opens_and_fires_what_fell_due_meanwhile(start, bot, tmp_path):
    run_sql(tmp_path / "conversations.db", FIXTURE.read_text(encoding="utf-8"))
    bot.now += 60
    with start() as client:
        (fired,) = client.ok("GET", "/v1/events?after=4&wait=50")
        assert (fired["conversation"], fired["replies"]) == ("collecting", ["We open at nine."])
        assert [each["conversation"] for each in client.ok("GET", "/v1/handovers")] == ["handed-over"]
        assert say(client, "confirming", "yes")["replies"] == ["Ann has got 5."]
        assert len(client.ok("GET", "/v1/events")) == 6


def test_hand_overs_are_listed_with_suggestions_until_released(start, bot, responder):
    with start() as client:
        assert say(client, "ann", "why?", "useless")["reason"] == "feedback"
        bot.now += 1
        say(client, "bob", "complain")
        bot.now += 1
        ann, bob = client.ok("GET", "/v1/handovers?n=2")
        unsaid = [each.text for each in responder.generate("why?", 3) if each.text != ann["transcript"][1]["text"]]
        assert [each["text"] for each in ann["suggestions"]] == unsaid
        assert [each["text"] for each in ann["transcript"]][::2] == ["why?", "useless"]
        assert (bob["conversation"], bob["reason"], bob["since"]) == ("bob", "intent", 1001)

        assert say(client, "ann", "anyone?")["action"] == "silent"
        assert client.ok("GET", "/v1/handovers?n=0&limit=1")[0]["conversation"] == "ann"  # she keeps her place
        assert client.ok("POST", "/v1/conversations/ann/release")["state"] == "offering"
        assert client.call("POST", "/v1/conversations/ann/release")[0] == 409
        assert client.call("DELETE", "/v1/conversations/bob")[0] == 204
        assert client.ok("GET", "/v1/handovers") == client.ok("GET", "/v1/events?conversation=bob") == []


def test_turns_at_once_are_all_kept_and_share_the_models_batches(start, gate):
    with start() as client:
        first = gate.occupy(client)
        names = ["ann", "ann", "ann", "bob", "cat"]
        turns = [client.send("POST", f"/v1/conversations/{name}/turns", {"text": "why?"}) for name in names]
        client.until_waiting(3)
        turns.pop().close()
        gate.open()
        assert {answer_on(each)[0] for each in (first, *turns)} == {200}
        assert gate.sizes == [3, 1, 1]
        transcript = client.ok("GET", "/v1/conversations/ann")["transcript"]
        assert [each["speaker"] for each in transcript] == ["user", "bot"] * 3
        assert client.ok("GET", "/v1/events?conversation=cat&wait=50")[0]["replies"]  # though she left


def test_a_yes_that_waited_behind_a_correction_does_not_confirm_it(start, bot, monkeypatch):
    arrivals, hear, save = [], ConversationService.hear, Store.save

    async def counted(service, *turn):
        arrivals.append(turn)
        return await hear(service, *turn)

    def held(store, *change):
        until(lambda: len(arrivals) != 2)  # the correction is saved only when the yes has come
        return save(store, *change)

    monkeypatch.setattr(ConversationService, "hear", counted)
    monkeypatch.setattr(Store, "save", held)
    with start() as client:
        say(client, "ann", "send 5 to Ann")
        correction = client.send("POST", "/v1/conversations/ann/turns", {"text": "yes but 7"})
        until(lambda: len(arrivals) == 2)
        crossed = say(client, "ann", "yes")
        assert crossed["replies"] == answer_on(correction)[1]["replies"] == ["Send 7 to Ann?"]
        assert say(client, "ann", "yes")["replies"] == ["Ann has got 7."]


def test_a_yes_confirms_only_a_question_that_the_user_had_seen(start):
    with start() as client:
        first, second = say(client, "ann", "send 5 to Ann"), say(client, "ann", "yes but 7")
        late = client.ok("POST", "/v1/conversations/ann/turns", {"text": "yes", "seen": first["id"]})
        assert (late["event"], late["replies"]) == ("crossed", second["replies"])
        say(client, "bob", "hello")
        done = client.ok("POST", "/v1/conversations/ann/turns", {"text": "yes", "seen": late["id"]})
        assert done["replies"] == ["Ann has got 7."]


def test_a_model_that_finds_no_reply_breaks_nothing(start, responder, monkeypatch):
    monkeypatch.setattr(responder, "answer", lambda prompts, plan: [[] for _ in prompts])
    with start() as client:
        assert say(client, "ann", "why?")["action"] == "clarify"
        say(client, "ann", "useless")
        assert client.ok("GET", "/v1/handovers")[0]["suggestions"] == []
        assert client.ok("POST", "/v1/candidates", {"post": "tea", "words": True})["candidates"] == []
        status, message = client.refusal(
            "POST", "/v1/chat/completions", {"messages": [{"role": "user", "content": "tea"}], "stream": True}
        )
        assert (status, "No reply was found" in message) == (400, True)


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX permissions")
@pytest.mark.parametrize("before", ["nothing", "an empty file", "a database", "a database and its log"])
def test_the_database_and_its_log_are_readable_only_by_their_owner(tmp_path, before):
    (folder := tmp_path / "kept").mkdir()
    path, umask = folder / "db", os.umask(0)
    try:
        if before == "an empty file":
            path.touch()
        elif before == "a database":
            run_sql(path, FIXTURE.read_text(encoding="utf-8"))
        elif before == "a database and its log":  # as a killed server leaves them
            with closing(Store(tmp_path / "db")) as killed:
                killed.save("bob", Conversation(), [], 0)
                for name in ("db", "db-wal"):
                    (folder / name).write_bytes((tmp_path / name).read_bytes())
        with closing(Store(path)) as store:
            store.save("ann", Conversation(), [], 0)
            modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()}
    finally:
        os.umask(umask)
    assert ("db-wal" in modes, set(modes.values())) == (True, {0o600})


def test_what_fails_changes_nothing_and_holds_up_no_other_time_out(start, bot, gate):
    gate.open()
    with start() as client:
        say(client, "ann", "poison")
        assert client.call("POST", "/v1/conversations/ann/turns", {"text": "why?"})[0] == 500
        last = say(client, "bob", "hours")["id"]
        bot.now += 5
        assert [each["conversation"] for each in client.ok("GET", f"/v1/events?after={last}&wait=50")] == ["bob"]
        assert len(client.ok("GET", "/v1/conversations/ann")["transcript"]) == 1


def test_bad_turns_are_refused(start, monkeypatch):
    monkeypatch.setattr("latentgen.server.conversation_service.MOST_MESSAGES", 2)
    with start() as client:
        for text, cause in [(" \0", "blank"), ("a" * 2001, "2000"), ("\ud83d", "half of a character")]:
            status, message = client.refusal("POST", "/v1/conversations/ann/turns", {"text": text})
            assert (status, cause in message) == (400, True)
        assert client.refusal("GET", "/v1/conversations/ann") == (404, "There is no conversation 'ann'.")
        assert client.call("GET", "/v1/conversations/a%20b")[0] == 400
        say(client, "ann", "hello")
        assert client.call("POST", "/v1/conversations/ann/turns", {"text": "hello"})[0] == 409


def test_a_database_has_one_server_at_a_time(tmp_path):
    for _ in ("new", "existing"):
        with closing(Store(tmp_path / "db")), pytest.raises(UserError, match="in use by another server"):
            Store(tmp_path / "db")


def test_any_other_file_is_refused_and_left_alone(tmp_path):
    (tmp_path / "notes").write_text("Not a database.\n" * 99)
    run_sql(tmp_path / "other", "CREATE TABLE theirs (x)")
    run_sql(tmp_path / "newer", FIXTURE.read_text(encoding="utf-8") + "PRAGMA user_version = 99")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    causes = {"notes": "not a database", "other": "another program's", "newer": "Upgrade", "no/db": "cannot be opened"}
    for name, cause in causes.items():
        with pytest.raises(UserError, match=cause):
            Store(tmp_path / name)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_hand_overs_are_listed_under_overload_and_later_complaints_are_not_answered(start, monkeypatch):
    with start() as client:
        say(client, "ann", "why?", "useless")
        (before,) = client.ok("GET", "/v1/handovers")
        say(client, "ann", "tried 3 times, useless")
        assert client.ok("GET", "/v1/handovers")[0]["suggestions"] == before["suggestions"] != []
        monkeypatch.setattr("latentgen.server.batching.MOST_WAITING_BATCHES", 0)
        assert [(each["conversation"], each["suggestions"]) for each in client.ok("GET", "/v1/handovers")] == [
            ("ann", [])
        ]


def test_a_deleted_conversation_leaves_no_text_on_disk(start, tmp_path):
    with start() as client:
        say(client, "ann", "my secret is marmalade")
        assert any(b"marmalade" in path.read_bytes() for path in tmp_path.iterdir())
        client.call("DELETE", "/v1/conversations/ann")
        assert not any(b"marmalade" in path.read_bytes() for path in tmp_path.iterdir())
