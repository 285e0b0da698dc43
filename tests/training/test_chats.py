"""From a chat export to a model that knows no speaker's name."""

import json
import re

import pytest

import latentgen
from latentgen import UserError
from latentgen.corpus.masked import public_details
from latentgen.corpus.reading import read_bags
from latentgen.corpus.stored import StoredBags
from latentgen.text.languages import get_language
from tests.toy import FOODS, TINY

NAMES = r"priya|zorvath|imogen|wrenfield"
SETTINGS = {**TINY, "steps": 40, "quiet": True}


def write_export(path):
    """A chat in which every conversation has both speakers' names, in many forms."""
    lines = []
    for day, food in enumerate(FOODS, 13):
        said = [
            f"Imogen Wrenfield: hi zorvath, any {food} today?",
            f"Priya Zorvath: Hi Imogen, we have {food}. Priya will pack it.",
            f"Imogen Wrenfield: Is the {food} fresh?",
            "Priya Zorvath: It is fresh. Write to priya@shop.example or ask for ZORVATH. Call 0800 100 2000.",
            f"Imogen Wrenfield: Put the {food} under wrenfield please",
            "Priya Zorvath: Done, it is under wrenfield.",
        ]
        lines += [f"{day}/03/2026, 09:0{minute} - {text}\n" for minute, text in enumerate(said)]
    path.write_text("".join(lines), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chat")
    export = write_export(folder / "WhatsApp Chat with Imogen Wrenfield.txt")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        responder = latentgen.train(data=export, reply_as="Priya Zorvath", **SETTINGS)
    [out] = (folder / "runs").iterdir()
    return responder, out, export


def test_no_file_of_the_run_has_a_speakers_name(run):
    files = [path for path in run[1].rglob("*") if path.is_file()]
    assert not [path.name for path in files if re.search(NAMES.encode(), path.read_bytes(), re.IGNORECASE)]


@pytest.mark.parametrize("speaker", ["Buyer Number{}", "customer"])
def test_a_detail_is_public_only_if_five_customers_chats_have_it(speaker):
    def chat(customer, day):
        said = [
            (speaker.format("abcde"[customer]), f"Any {FOODS[day]}? My number is 0799 555 10{customer}0."),
            ("agent", "Yes. Call 0800 100 2000."),
        ]
        start = {"conversation_id": customer}
        return [
            start | {"time": f"2026-03-1{day} 09:0{minute}", "speaker": name, "text": text}
            for minute, (name, text) in enumerate(said)
        ]

    def public(customers):
        rows = [row for customer in range(customers) for day in range(6) for row in chat(customer, day)]
        return public_details(StoredBags.of(read_bags(rows, reply_as="agent")), get_language("en"))

    assert not public(4)
    assert ["2000" in key for key in public(5)] == [True]


def test_no_reply_has_a_speakers_name(run):
    posts = ["hi, any rice today?", "Is the tea fresh?", "Put the soup under my name please", "Who are you?"]
    replies = [each.text for candidates in run[0].generate_many(posts, 5) for each in candidates]
    assert replies and not re.search(NAMES, " ".join(replies), re.IGNORECASE)


def test_a_run_resumes_with_its_own_speaker_only(run):
    _, out, export = run
    latentgen.train(data=export, out=out, reply_as="priya zorvath", **SETTINGS | {"steps": 42})
    test_no_file_of_the_run_has_a_speakers_name(run)
    with pytest.raises(UserError, match="What differs: the content of --data"):
        latentgen.train(data=export, out=out, reply_as="Imogen Wrenfield", **SETTINGS)


def test_evaluate_reads_the_training_chat_again_without_a_stored_name(tmp_path):
    export, out = write_export(tmp_path / "chat.txt"), tmp_path / "run"
    latentgen.train(data=export, out=out, reply_as="Priya Zorvath", **SETTINGS | {"steps": 2})
    scores = latentgen.evaluate(out, [("Any plums?", "We have plums."), ("Is it ripe?", "It is.")], no_judge=True)
    assert "retrieval" in json.dumps(scores.rows)


def test_names_are_learned_when_masking_is_off(tmp_path):
    export, settings = write_export(tmp_path / "chat.txt"), SETTINGS | {"steps": 2, "mask_private": False}
    latentgen.train(data=export, out=tmp_path / "run", reply_as="Priya Zorvath", **settings)
    assert "priya" in (tmp_path / "run/lexicon.json").read_text().lower()
