import csv
import io
import json
from pathlib import Path

import pytest

from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_bags, read_posts
from latentgen.errors import UserError

SAMPLES = Path(__file__).parents[1] / "files/samples"
SUPPORT = [Bag("My card is lost.", ("I will block it.",)), Bag("When do you open?", ("At nine.",))]
LOG = list(csv.DictReader(io.StringIO((SAMPLES / "chatlog.csv").read_text())))


def chat(*turns):
    return [{"messages": [{"role": role, "content": text, **dict(*more)} for role, text, *more in turns]}]


def saved(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def pairs(bags):
    return [(bag.post, *bag.responses) for bag in bags]


def test_posts_are_what_the_user_said_and_every_final_answer_is_kept():
    assert pairs(read_bags(SAMPLES / "openai.jsonl")) == [
        ("Weather?", "Sunny."),
        ("Where is my order?", "It ships today."),
        ("Legacy?", "Legacy answer."),
        ("Be polite", "Paris."),
        ("Llama?", "Llama answer."),
        ("Blocks?", "Blocks answer."),
        ("My card is lost. hello??", "I blocked it."),
    ]
    assert read_bags(SAMPLES / "sharegpt.json") == [
        Bag("Weather?", ("Sunny.",)),
        Bag("Thanks", ("Welcome.",), ("Weather?", "Sunny.")),
        Bag("Weather 2?", ("Rainy.",)),
        Bag("Q3", ("A3",)),
    ]


def test_context_holds_every_turn_before_the_post_even_those_that_are_no_replies():
    turns = [("user", "A"), ("assistant", "Rude.", {"weight": 0}), ("user", "B"), ("user", "C")]
    turns += [("assistant", "Wait."), ("tool", "{}"), ("assistant", "D"), ("user", "E"), ("assistant", "F")]
    assert read_bags(chat(*turns)) == [
        Bag("B C", ("D",), ("A", "Rude.")),
        Bag("E", ("F",), ("A", "Rude.", "B C", "Wait. D")),
    ]


@pytest.mark.parametrize(
    "between",
    [
        [("assistant", '<tool_call>{"name": "f"}</tool_call>'), ("user", "<tool_response>42</tool_response>")],
        [("assistant", [{"type": "text", "text": "Wait."}, {"type": "tool_use"}]), ("user", [{"type": "tool_result"}])],
        [("assistant", [{"type": "reasoning", "text": "Hmm."}])],
        [("assistant", "<think>Hmm.</think>")],
        [("retriever", "Three documents")],
    ],
)
def test_tools_and_reasoning_are_neither_post_nor_reply(between):
    assert read_bags(chat(("user", "Q"), *between, ("assistant", "A"))) == [Bag("Q", ("A",))]


@pytest.mark.parametrize("column", ["prompt", "messages"])
def test_a_prompt_that_ends_in_a_tools_result_gives_the_users_post(column):
    prompt = chat(("user", "Q"), ("assistant", "Wait."), ("tool", "{}"))[0]["messages"]
    assert read_bags([{column: prompt, "completion": "A"}]) == [Bag("Q", ("A",))]


def test_one_conversation_beside_a_list_of_tools(tmp_path):
    record = chat(("user", "Q"), ("assistant", "A"))[0] | {"tools": [{"type": "function", "function": {"name": "f"}}]}
    assert read_bags(saved(tmp_path, "a.jsonl", json.dumps(record))) == [Bag("Q", ("A",))]


def test_speakers_without_roles_answer_each_other_and_never_themselves():
    turns = [{"speaker": speaker, "text": text} for speaker, text in ["A1", "A2", "B3", "A4"]]
    assert read_bags([{"dialogue": turns}]) == [Bag("1 2", ("3",)), Bag("3", ("4",), ("1 2",))]


@pytest.mark.parametrize("name", ["chatlog.csv", "chatlog-agent.csv"])
def test_a_log_gives_pairs_within_each_conversation(name):
    assert read_bags(SAMPLES / name) == SUPPORT
    assert read_posts(SAMPLES / name)[-1] == Bag("Thanks.", (), ("When do you open?", "At nine."))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("fenced.csv", "```csv\n" + (SAMPLES / "chatlog.csv").read_text() + "```\n"),
        ("array.json", json.dumps(LOG)),
        ("ids.json", json.dumps(LOG).replace("conversation_id", "id")),
        ("wrapped.json", json.dumps({"messages": LOG})),
        ("lines.jsonl", "\n".join(map(json.dumps, LOG))),
        ("interleaved.jsonl", "\n".join(json.dumps(LOG[place]) for place in (0, 2, 1, 3))),
        (
            "newest-first.csv",
            "Export\nTicket ID;Sent at;Author;Author type;Body\n"
            "7;3/1/26 10:01 AM;Sam;Agent;I will block it.\n7;3/1/26 9:59 AM;Ann;End-user;My card is lost.\n"
            "8;3/2/26 1:00 PM;Sam;Agent;At nine.\n8;3/2/26 12:59 PM;Bo;End-user;When do you open?\n",
        ),
        (
            "notes.tsv",
            "id\tdirection\tprivate\ttext\n1\tinbound\tfalse\tMy card\n1\tinbound\tfalse\tis lost.\n"
            "1\toutbound\ttrue\tFraud?\n1\toutbound\tfalse\tI will block it.\n"
            "2\tinbound\tfalse\tWhen do you open?\n2\tsystem\tfalse\tSam joined\n2\toutbound\tfalse\tAt nine.\n",
        ),
        (
            "parted.csv",
            "role,text\nuser,My card is lost.\nbot,I will block it.\nuser,Ta\n\nuser,When do you open?\nbot,At nine.\n",
        ),
    ],
    ids=lambda value: value[:12],
)
def test_other_ways_to_save_a_log(tmp_path, name, text):
    assert read_bags(saved(tmp_path, name, text)) == SUPPORT


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("chat,from,agent,message\n1,Ann,Sam,Hi\n1,Sam,Sam,Hello\n", "--reply-as.*'Ann'"),
        ("chat,role,text\n1,customer,Hi\n1,agent,Hello\n1,boss,Bye\n", "--reply-as.*'boss'"),
        ("chat,role,text\n1,customer,Hi\n1,agent,Hello\n1,agent,Well, no\n", "line 4: it has 4 cells"),
        ("group,role,text\na,customer,Hi\nb,agent,Hello\n", "no column conversation_id.*'group'"),
        ("customer\tHi!\nagent\tHello.\ncustomer\tBye!\n", "no header names its columns"),
        ("2026-03-01 09:00\tAnn\tHi!\n2026-03-01 09:01\tShop\tHello.\n", "column 1 holds numbers"),
        ("[01/03/2026, 09:01:00] Ann: Hi\n[01/03/2026, 09:02:00] Shop: Hello\n", "--reply-as.*'Shop'"),
        ("2026-03-01 09:01:00 小安\n在吗\n\n2026-03-01 09:02:00 小店\n在的\n", "--reply-as.*'小店'"),
    ],
)
def test_a_log_that_could_be_misread_is_refused(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        read_bags(saved(tmp_path, "log.txt", text))


@pytest.mark.parametrize(
    "text",
    [
        "author,text,comment\nAnn,A,B\nBo,C,D\n",
        "session_id,user_id,message,bot\n1,7,A,B\n1,7,C,D\n",
        "chat_id,role,message,reply\n1,user,A,B\n1,agent,C,D\n",
    ],
)
def test_pairs_that_name_their_authors_are_no_log(tmp_path, text):
    assert pairs(read_bags(saved(tmp_path, "a.csv", text))) == [("A", "B"), ("C", "D")]
