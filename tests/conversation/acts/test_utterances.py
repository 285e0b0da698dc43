import json

import pytest

from latentgen.conversation.acts.surface import side_features, words_of
from latentgen.conversation.acts.utterances import Utterance, parse_columns, read_utterances
from latentgen.errors import UserError
from latentgen.text.folding import fold

ROWS = [("你好, hello", "OC"), ("我要转账到另一个账户", "SR"), ("我的卡昨天丢了", "SD")]
CSV = 'text,act\n"你好, hello",OC\n我要转账到另一个账户,SR\n我的卡昨天丢了,SD\n'
FILES = {
    "plain.csv": CSV.encode(),
    "excel.csv": ("Report\n\n" + CSV.replace("text,act", "Utterance,Category")).replace("\n", "\r\n").encode("gbk"),
    "table.txt": CSV.encode("utf-8-sig"),
    "unicode.txt": "".join(f"{act}\t{text}\r\n" for text, act in [("TEXT", "Label"), *ROWS]).encode("utf-16"),
    "rows.jsonl": "\n\n".join(json.dumps({"text": text, "intent": act}) for text, act in ROWS).encode(),
    "array.json": json.dumps([{"text": text, "act": act} for text, act in ROWS], indent=2).encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them_give_the_same_rows(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert read_utterances(tmp_path / name) == [Utterance(*row) for row in ROWS]


def test_columns_can_be_named_or_numbered(tmp_path):
    assert read_utterances([{"a": "hi", "b": 3, "act": "x"}], parse_columns("text=A,act=b")) == [Utterance("hi", "3")]
    (tmp_path / "bare.tsv").write_text("OC\thi\nAA\tyes\n")
    assert [row.act for row in read_utterances(tmp_path / "bare.tsv", {"text": "2", "act": "1"})] == ["OC", "AA"]


def test_context_stays_within_its_dialogue():
    rows = [{"dialogue": dialogue, "text": text, "act": "SD"} for dialogue, text in zip("11112", "abcde", strict=True)]
    assert [row.context for row in read_utterances(rows)] == [(), ("a",), ("a", "b"), ("b", "c"), ()]
    assert read_utterances([("a", "SD"), ("b", "SD")])[1].context == ()


def test_a_row_without_a_label_is_skipped_with_a_warning(tmp_path, caplog):
    (tmp_path / "acts.csv").write_text("text,act\nhi,OC\nyes,\n")
    assert read_utterances(tmp_path / "acts.csv") == [Utterance("hi", "OC")]
    assert "1 row with no act" in caplog.text and "line 3" in caplog.text


def test_plain_lines_to_tag_keep_their_places_and_commas(tmp_path):
    (tmp_path / "lines.txt").write_text("yes, please\n\nno, thanks\n")
    texts = [row.text for row in read_utterances(tmp_path / "lines.txt", labelled=False)]
    assert texts == ["yes, please", "", "no, thanks"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,mood\nhi,glad\n", "line 1: found no 'act' column among 'text', 'mood'"),
        ("a.jsonl", '{"words": "hi", "act": "OC"}\n', "line 1: found no 'text' column"),
        ("a.jsonl", '{"text": "hi", "act": "OC"}\n"yes"\n', "line 2: expected an object"),
        ("a.csv", "text,act\nhi,OC\nyes, please,AA\nno,AR\n", "line 3: the row has more cells"),
        ("a.csv", "text,act\n", "no labelled utterances"),
        ("a.csv", "", "no labelled utterances"),
    ],
)
def test_bad_files_name_the_cause_and_the_line(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=message):
        read_utterances(tmp_path / name)


def test_turkish_folds_alike_in_any_case_and_on_any_keyboard():
    assert {fold(text) for text in ("İPTAL ÇALIŞMIYOR", "iptal çalışmıyor", "Iptal calismiyor")} == {"iptal calismiyor"}


def test_chinese_characters_are_words_and_its_punctuation_counts():
    assert words_of("ATM坏了吗？") == ["atm", "坏", "了", "吗", "?"]
    assert side_features("好吗？", 3) == side_features("好吗?", 3) != side_features("好吗。", 3)
