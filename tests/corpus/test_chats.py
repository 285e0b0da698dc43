"""Logs with one message a row, and whose turns in them are the replies."""

import csv
import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from latentgen.corpus import stored
from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_bags, read_corpus, read_posts, read_test_set
from latentgen.corpus.statistics import summarize
from latentgen.errors import UserError

SAMPLES = Path(__file__).parents[1] / "files/samples"
START = datetime(2026, 3, 13, 11, 58)
MESSAGES = [
    ("a", "Ann", "Hi", 0),
    ("a", "Ann", "my parcel is late", 1),
    ("a", "Shop", "Checking.", 2),
    ("a", "Ann", "Any news?", 70),
    ("a", "Shop", "It comes today.", 71),
    ("a", "Ann", "Are you open?", 5000),
    ("a", "Shop", "Until six.", 5001),
    ("b", "Bo", "Do you deliver?", 1),
    ("b", "Shop", "We do.", 3),
]
EXPECTED = {
    Bag("Hi my parcel is late", ("Checking.",)),
    Bag("Any news?", ("It comes today.",), ("Hi my parcel is late", "Checking.")),
    Bag("Are you open?", ("Until six.",)),
    Bag("Do you deliver?", ("We do.",)),
}


def records(messages=MESSAGES, time=lambda when: when, chat="chat_id"):
    return [
        {chat: name, "sender": speaker, "text": text, "time": time(START + timedelta(minutes=minutes))}
        for name, speaker, text, minutes in messages
    ]


def shuffled(rows):
    return random.Random(1).sample(rows, len(rows))


def pairs(*arguments, **options):
    return [(bag.post, *bag.responses) for bag in read_bags(*arguments, **options)]


def saved(folder, text, name="log.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.mark.parametrize("suffix", ["csv", "tsv", "txt", "json", "jsonl", "xlsx", "parquet"])
def test_a_shuffled_log_gives_the_same_pairs_in_every_table_format(tmp_path, suffix):
    rows, path = shuffled(records()), tmp_path / f"log.{suffix}"
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    if suffix == "xlsx":
        book = openpyxl.Workbook()
        for row in table:
            book.active.append(row)
        book.save(path)
    elif suffix == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif suffix.startswith("json"):
        path.write_text("\n".join(json.dumps(x, default=str) for x in ([rows] if suffix == "json" else rows)))
    else:
        with path.open("w", newline="") as file:
            csv.writer(file, delimiter="\t" if suffix == "tsv" else ",").writerows(table)
    assert set(read_bags(path, reply_as="Shop")) == EXPECTED


@pytest.mark.parametrize(
    "time",
    [
        *(
            lambda when, form=form: when.strftime(form)
            for form in (
                "%Y-%m-%dT%H:%M:%S.000Z",
                "%Y-%m-%d %H:%M:%S +0800",
                "%m/%d/%y %I:%M %p",
                "%d/%m/%Y, %H:%M",
                "%d.%m.%Y %H.%M",
                "%Y年%m月%d日 %H:%M",
                "%Y%m%d%H%M%S",
                "%d %b %Y %H:%M",
                "%B %d, %Y at %I:%M %p",
                "%a %b %d %H:%M:%S +0000 %Y",
            )
        ),
        lambda when: when.replace(tzinfo=UTC).timestamp(),
        lambda when: int(when.replace(tzinfo=UTC).timestamp()) * 1000,
        lambda when: (when - datetime(1899, 12, 30)) / timedelta(days=1),
    ],
)
def test_times_in_any_style_order_messages_and_end_conversations(time, caplog):
    assert set(read_bags(shuffled(records(time=time)), reply_as="Shop")) == EXPECTED
    assert not caplog.text


def test_a_date_and_a_time_in_two_columns():
    rows = [row | {"date": f"{row['time']:%d/%m/%Y}", "time": f"{row['time']:%H:%M}"} for row in records()]
    assert set(read_bags(shuffled(rows), reply_as="Shop")) == EXPECTED


def test_messages_of_one_minute_follow_their_ids_or_the_files_direction():
    rows = records([("a", "Ann", "A", 0), ("a", "Shop", "B", 0), ("a", "Ann", "C", 0), ("a", "Shop", "D", 1)])
    numbered = shuffled([row | {"message_id": number} for number, row in enumerate(rows)])
    for each in (rows, rows[::-1], numbered):
        assert pairs(each, reply_as="Shop") == [("A", "B"), ("C", "D")]


def test_a_time_that_cannot_be_read_is_named_and_the_files_order_stands(tmp_path, caplog):
    log = saved(tmp_path, "chat,from,text,time\n1,Ann,A,2026-03-02 09:00\n1,Shop,B,yesterday\n")
    assert pairs(log, reply_as="Shop") == [("A", "B")]
    assert "line 3: cannot read the time 'yesterday'" in caplog.text


def test_doubt_about_day_and_month_is_told_where_it_matters(tmp_path, caplog):
    log = saved(tmp_path, "chat,from,text,time\n1,Ann,A,01/03/2026 23:00\n1,Shop,B,02/03/2026 08:00\n")
    assert pairs(log, reply_as="Shop") == [("A", "B")]
    assert "read day first" in caplog.text


def test_a_reply_may_come_the_next_morning_but_not_next_week_except_in_a_ticket():
    messages = [("a", "Ann", "A", 0), ("a", "Shop", "B", 600), ("a", "Ann", "C", 601), ("a", "Shop", "D", 9000)]
    assert pairs(records(messages), reply_as="Shop") == [("A", "B")]
    assert pairs(records(messages, chat="ticket"), reply_as="Shop") == [("A", "B"), ("C", "D")]


def test_an_answer_to_a_picture_is_not_joined_to_the_reply_before():
    said = [("Ann", "A"), ("Ann", "[photo]"), ("Shop", "B"), ("Ann", "[photo]"), ("Shop", "Nice one.")]
    assert pairs(records([("a", *each, 0) for each in said]), reply_as="Shop") == [("A", "B")]


def test_in_a_group_each_speaker_has_a_turn_and_a_team_replies_as_one():
    said = [("Ann", "A"), ("Bo", "B"), ("Sam", "C"), ("Kim", "D")]
    rows = records([("a", *each, 0) for each in said])
    assert read_bags(rows, reply_as=["sam", " KIM "]) == [Bag("B", ("C D",), ("A",))]


def test_a_speaker_is_the_same_however_the_name_is_typed_unless_an_id_differs(caplog):
    rows = records([("a", *each, 0) for each in [("Ann", "A"), ("ANN", "B"), ("Sam", "C"), ("sam.", "D")]])
    assert pairs(rows, reply_as="Sam") == [("A B", "C D")]
    assert "all taken for 'Sam'" in caplog.text
    with_ids = [row | {"sender_id": number} for row, number in zip(rows, (1, 1, 2, 3), strict=True)]
    assert pairs(with_ids, reply_as="Sam") == [("A B", "C")]


def test_a_flag_that_does_not_say_who_sent_is_an_error(tmp_path):
    with pytest.raises(UserError, match="line 4: the column 'from_me' holds 'N/A'"):
        read_bags(saved(tmp_path, "chat,from_me,text\n1,0.0,A\n1,TRUE,B\n1,N/A,C\n"))


def test_one_agent_can_be_chosen_among_those_with_the_role():
    said = [("Sam", "customer", "A"), ("Kim", "agent", "B"), ("Sam", "customer", "C"), ("Sam", "agent", "D")]
    rows = [{"chat": 1, "author": name, "role": role, "text": text} for name, role, text in said]
    assert pairs(rows) == pairs(rows, reply_as="agent") == [("A", "B"), ("C", "D")]
    assert read_bags(rows, reply_as="Sam") == [Bag("C", ("D",), ("A", "B"))]
    assert pairs(rows, reply_as="customer") == [("B", "C")]


def test_sender_and_recipient_tell_conversations_apart():
    said = [("Ann", "Shop", "A"), ("Bo", "Shop", "C"), ("Shop", "Ann", "B"), ("Shop", "Bo", "D")]
    rows = [dict(zip(("from", "to", "body"), each, strict=True)) for each in said]
    assert pairs(rows, reply_as="Shop") == [("A", "B"), ("C", "D")]


def test_reply_as_chooses_among_the_speakers_of_dialogues():
    rows = [{"dialogue": [{"speaker": x[0], "text": x[1]} for x in turns]} for turns in (["A1", "B2", "A3"], ["C4"])]
    assert pairs(rows, reply_as="B") == [("1", "2")]


def test_names_beside_roles_are_speakers_but_a_tools_name_is_not():
    said = [("user", "Ann", "A"), ("tool", "lookup", "{}"), ("assistant", "Sam", "B")]
    rows = [{"messages": [{"role": role, "name": name, "content": text} for role, name, text in said]}]
    assert read_corpus(rows) == read_corpus(rows, reply_as="Sam") == ([Bag("A", ("B",))], ["Ann", "Sam"])


def test_the_system_and_tools_are_dropped_but_not_people_with_such_names():
    said = [("Tooley", "A"), ("System", "Joined"), ("tool_result", "{}"), ("Toolbox Shop", "B")]
    rows = records([("a", *each, 0) for each in said])
    assert read_corpus(rows, reply_as="Toolbox Shop") == ([Bag("A", ("B",))], ["Toolbox Shop", "Tooley"])


def test_a_chat_of_any_length_is_read_with_a_window_of_context():
    bags = read_bags(records([("a", ("Ann", "Shop")[i % 2], f"m{i}", i) for i in range(3000)]), reply_as="Shop")
    assert len(bags) == 1500 and bags[-1].context == tuple(f"m{i}" for i in range(2978, 2998))


@pytest.mark.parametrize(("reply_as", "cause"), [(None, "--reply-as SPEAKER"), ("Shpo", "no speaker 'Shpo'")])
def test_the_speakers_are_listed_with_their_counts(reply_as, cause):
    with pytest.raises(UserError, match=rf"{cause}.*'Ann' \(4 messages\), 'Shop' \(4 messages\), 'Bo' \(1 message\)"):
        read_bags(records(), reply_as=reply_as)


def test_a_file_without_the_speaker_is_skipped_or_read_by_its_roles_with_a_warning(caplog):
    files = [SAMPLES / name for name in ("chatlog-names.json", "chatlog.csv", "telegram-one-chat.json")]
    assert [reply for _, reply in pairs(files, reply_as="Shop")] == ["I will block it.", "At nine.", "Checking."]
    assert "skipped a file" in caplog.text and "its roles say" in caplog.text


def test_a_log_without_a_header_is_not_taken_for_dialogues(tmp_path):
    with pytest.raises(UserError, match="no header names its columns"):
        read_bags(saved(tmp_path, "a\tAnn\tHi!\na\tShop\tHello.\n", "log.tsv"), reply_as="Shop")


def test_an_unanswered_message_is_a_post_but_no_test_case(tmp_path):
    log = saved(tmp_path, "chat,from,text\n1,Ann,A\n1,Shop,B\n1,Ann,C\n")
    assert read_test_set(log, reply_as="Shop") == [Bag("A", ("B",))]
    assert read_posts(log, reply_as="Shop") == [Bag("A", ("B",)), Bag("C", (), ("A", "B"))]


def test_the_cache_keeps_the_speakers_and_tells_one_reply_as_from_another(monkeypatch):
    monkeypatch.setattr(stored, "_CACHED_FROM", 0)
    files = [str(SAMPLES / "whatsapp.txt"), str(SAMPLES / "chatlog-names.json")]
    first, other, again = (stored.read_stored(files, None, None, names) for names in (["Shop"], ["Bob"], ["Shop"]))
    assert first.digest == again.digest != other.digest
    assert again.speakers == ["Ann", "Bob", "Shop"]


def test_inspect_accounts_for_what_is_dropped_and_shows_what_is_learned():
    said = [("Shop", "Welcome!"), ("Ann", "[image]"), ("Ann", "Is it ready?"), ("Shop", "Yes, Ann."), ("Ann", "Good")]
    [summary] = summarize(records([("a", *each, 0) for each in said]), reply_as="Shop")
    assert summary.chats.dropped == {"media": 1, "replies to no text": 1, "unanswered": 1}
    assert [(each.name, each.messages, each.replies) for each in summary.chats.speakers] == [
        ("Shop", 2, True),
        ("Ann", 2, False),
    ]
    assert summary.learned.examples == [("Is it ready?", "Yes.")]


def test_the_commands_take_reply_as(cli, tmp_path):
    export, replies = SAMPLES / "whatsapp.txt", saved(tmp_path, "Sorry, I am checking now.\nUntil six.\n", "hyp.txt")
    converted = cli("convert", export, "--reply-as", "Shop")
    assert len(converted.stdout.splitlines()) == 2 and "(notices 1, media 1)" in converted.stderr
    assert "Shop (replies)" in cli("inspect", export, "--reply-as", "Shop").stdout
    assert cli("score", replies, "--refs", export, "--reply-as", "Shop", "--no-judge").returncode == 0
