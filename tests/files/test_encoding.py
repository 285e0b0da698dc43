from pathlib import Path

import pytest

from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_bags
from latentgen.corpus.stored import read_stored
from latentgen.errors import UserError
from latentgen.files.encoding import decode

SAMPLES = Path(__file__).parent / "samples"
PLAIN = "Hello there.\tHi.\n" * 2000


@pytest.mark.parametrize(
    ("name", "encoding", "post", "reply"),
    [
        ("cp1250.tsv", None, "Jak się masz?", "Dziękuję, świetnie."),
        ("euckr.tsv", None, "안녕하세요", "반갑습니다"),
        ("colour.tsv", None, "Hi?", "Hello"),
        ("sjis2.csv", "shift_jis", "おはよう", "おはようございます"),
    ],
)
def test_short_files_are_read(name, encoding, post, reply):
    assert read_bags(SAMPLES / name, encoding=encoding)[0] == Bag(post, (reply,))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Who?\tJosé did.\n", "cp1252"),
        (PLAIN + "How much is the café?\tIt is £5.\n", "cp1252"),
        (PLAIN + "Coffee?\tI can’t, the café is shut.\n", "mac-roman"),
        ("post,response\r\nおはよう,今日は早いですね。\r\n", "cp932"),
        ("Привет, как дела?\tВсё хорошо, спасибо.\n", "koi8-r"),
        ("Τι κάνεις σήμερα;\tΕίμαι καλά, ευχαριστώ.\n", "cp1253"),
        ("こんにちは\t元気です\n", "iso2022-jp"),
        ("Hi\x07\t\x1b[1mYes\x1b[0m\n\x1a", "ascii"),
    ],
    ids=lambda value: value[-12:],
)
def test_the_encoding_is_detected(text, encoding):
    assert decode(text.encode(encoding), "file") == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ((SAMPLES / "stray-latin1.tsv").read_bytes(), "line 4: "),
        ((SAMPLES / "sjis2.csv").read_bytes(), "cannot be told"),
        ("It’s fine.\n".encode() * 3000 + b"Jos\xe9\n", "line 3001: "),
        ("I’m here, it’s me, ".encode() + b"Jos\xe9\n", "line 1: "),
        ("The café is shut.\n".encode("cp1252") * 50 + "It’s open.\n".encode(), "line 51: this line is UTF-8"),
        ("今天好热啊，你出门了吗？\n".encode() * 9 + "在家吹空调呢。\n".encode("gbk"), "line 10: "),
        ("Ce faceţi? Mulţumesc, © bine.\n".encode("cp1250"), "could be .* or "),
    ],
    ids=range(7),
)
def test_text_that_cannot_be_trusted_is_refused(data, cause):
    with pytest.raises(UserError, match=f"{cause}.*--encoding"):
        decode(data, "file")


@pytest.mark.parametrize("saved_as", ["cp1250", "utf-8", "utf-8-sig", "utf-16"])
def test_a_named_encoding_does_not_garble_the_unicode_files_beside_it(saved_as):
    assert decode("Oni są\n".encode(saved_as), "file", "cp1250") == "Oni są\n"


@pytest.mark.parametrize(
    ("encoding", "cause"), [("utf-8", "line 2: .*not valid"), ("x", "unknown"), ("zip", "unknown")]
)
def test_a_wrong_encoding_is_named(encoding, cause):
    with pytest.raises(UserError, match=cause):
        decode(b"Who?\nJos\xe9\n", "file", encoding)


def test_a_cached_corpus_is_read_again_in_another_encoding(tmp_path, monkeypatch):
    monkeypatch.setattr("latentgen.corpus.stored._CACHED_FROM", 0)
    (tmp_path / "a.tsv").write_bytes(b"Who?\ts\xb9\n")
    replies = [read_stored([str(tmp_path / "a.tsv")], None, name).bags[0].responses for name in ("cp1250", "latin2")]
    assert replies == [("są",), ("sš",)]
