import csv
import io
import json

import numpy as np
import pandas
import pytest

from latentgen import UserError
from latentgen.conversation.trouble.logs import read_turns
from latentgen.conversation.trouble.turns import Turn, neighbours, words
from tests.conversation.trouble.calls import write_log

TURNS = [
    Turn("a", 0, "O", "您要去哪里？", ("我要去北京", "", "我要去南京"), True),
    Turn("b", 0, "O", "请问, 您想去哪个城市？", ("我想去上海",), False),
    Turn("a", 1, "ER", "您是要去北京吗？", ("",), False),
]
HEADER = "dialogue,turn,question,system,user,problem\n"


def as_csv(delimiter=",", dump=lambda texts: json.dumps(texts, ensure_ascii=False)):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerows([["Calls of May"], [], [name.title() for name in Turn._fields]])
    for turn in TURNS:
        user = dump(list(turn.user)) if len(turn.user) > 1 else turn.user[0]
        writer.writerow([*turn[:2], turn.question.lower(), turn.system, user, str(turn.problem).upper()])
    return text.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        as_csv().encode("utf-8-sig"),
        as_csv(";").encode("gbk"),
        as_csv("\t").encode("utf-16"),
        as_csv(dump=repr).encode(),
    ],
    ids=["bom", "gbk", "excel-unicode", "pandas"],
)
def test_a_spreadsheet_gives_the_same_turns(tmp_path, content):
    (tmp_path / "log.csv").write_bytes(content)
    assert read_turns(tmp_path / "log.csv", labelled=True) == TURNS


def test_other_files_and_python_rows_give_the_same_turns(tmp_path):
    records = [turn._asdict() for turn in TURNS]
    (tmp_path / "log.json").write_text(json.dumps(records))
    (tmp_path / "log.txt").write_text(as_csv(), encoding="utf-8")
    files = [write_log(tmp_path / "log.jsonl", TURNS), tmp_path / "log.json", tmp_path / "log.txt"]
    for data in (*files, records, iter(TURNS), pandas.DataFrame(records)):
        assert read_turns(data, labelled=True) == TURNS


def test_detection_needs_no_labels_and_takes_one_text():
    record = {"dialogue": 7, "turn": 1, "question": "Y", "system": "More?", "user": "[laughs] no"}
    assert read_turns([record]) == [Turn("7", 1, "Y", "More?", ("[laughs] no",))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "a,0,Q,hi,yo,true\n", "line 2: there is no question type 'Q'"),
        (HEADER + "a,1,O,hi,yo,1\nb,0,O,hi,yo,1\na,0,O,hi,yo,0\n", "line 4: turn 0 of dialogue 'a' comes after"),
        (HEADER + "a,0,O,hi,yo,1\na,0,O,hi,yo,0\n", "line 3: turn 0 of dialogue 'a' comes after"),
        (HEADER + "a,0,O,hi,yo,no\na,1,O,hi,yo,no\n", "no turn is labelled a problem"),
        (HEADER + "a,0,O,hi,yo,yes\n", "every turn is labelled a problem"),
        (HEADER + "a,0,O,hi,yo,\n", "line 2: problem must be true or false"),
        (HEADER + "a,first,O,hi,yo,1\n", "line 2: the turn must be a whole number"),
        (HEADER + ",0,O,hi,yo,1\n", "line 2: the dialogue has no name"),
        (HEADER + "a,0,O,hi, there,yo,1\n", "line 2: the row has more cells"),
        (HEADER + "a,0,O,hi,['yo,1\n", "line 2: the n-best list cannot be read"),
        (HEADER, "there are no turns"),
        ("dialogue,turn,system,user,problem\na,0,hi,yo,1\n", "line 1: found no 'question' column"),
        ("a,0,O,hi,yo,1\n", "found no 'dialogue' column"),
        ('{"dialogue": "a", "turn": 0, "question": "O", "system": "", "user": ""}\n', "no 'problem' column"),
    ],
)
def test_bad_input_is_named_with_its_place(tmp_path, content, message):
    (tmp_path / "log.csv").write_text(content)
    with pytest.raises(UserError, match=f"log.csv.*{message}"):
        read_turns(tmp_path / "log.csv", labelled=True)


def test_neighbours_stay_within_interleaved_dialogues():
    assert neighbours(TURNS) == ([None, None, 0], [2, None, None])


def test_typed_text_has_the_words_that_a_recogniser_would_write():
    assert words("No, I DON’T! 去北京ok") == ["no", "i", "don't", "去", "北", "京", "ok"]


def test_turkish_case_is_ignored():
    assert words("İptal, HAYIR") == words("iptal hayır") == ["iptal", "hayir"]


def test_an_n_best_list_may_be_an_array():
    row = {"dialogue": "a", "turn": 0, "question": "O", "system": "Where to?", "user": np.array(["Bath", "Perth"])}
    assert read_turns([row], labelled=False)[0].user == ("Bath", "Perth")
