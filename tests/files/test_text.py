import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentgen.errors import UserError
from latentgen.files.encoding import decode
from latentgen.files.text import iter_lines, read_lines, read_text

CHINESE = "今天好热啊，你出门了吗？\t没有，在家吹空调呢。\n"
ENGLISH = "Want to grab a coffee?\tI can’t, the café is shut.\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((CHINESE, encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "gbk")),
        *((ENGLISH, encoding) for encoding in ("cp1252", "mac-roman", "utf-16-le")),
        ("你好\t好啊\n", "gbk"),
        ("今天好熱啊，你出門了嗎？\t沒有，在家吹冷氣呢。\n", "big5"),
        ("Bugün hava çok güzel.\tEvet, ama sıcak değil.\n", "cp1254"),
        ("Привет, как дела?\tВсё хорошо.\n", "cp1251"),
        ("今日はとても暑いですね。\tそうですね、家で休んでいます。\n", "cp932"),
        ("Yay ~{<:Ky~} see you\n", "ascii"),
        ("", "ascii"),
    ],
)
def test_text_comes_back_from_any_encoding(tmp_path, text, encoding, pack):
    (tmp_path / "file").write_bytes(pack(text.encode(encoding)))
    assert read_text(tmp_path / "file") == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(encoding):
    text = "Hello there.\tHi.\n" * 20_000 + ENGLISH
    assert decode(text.encode(encoding), "file") == text


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff")))
def test_valid_utf8_is_never_taken_for_something_else(text):
    assert decode(text.encode(), "file") == text


@given(
    st.lists(st.text("a好 \t\r\x0b\x0c\x1c\x85\u2028").map(lambda x: x.rstrip("\r"))), st.sampled_from(["\n", "\r\n"])
)
def test_only_a_line_feed_ends_a_line(lines, end):
    assert list(iter_lines("".join(line + end for line in lines))) == lines


def test_lines_of_a_big_file_are_all_there(tmp_path):
    lines = [f"line {number}" if number % 3 else "" for number in range(300_002)]
    (tmp_path / "file").write_bytes("\r\n".join([*lines, "last"]).encode())
    assert read_lines(tmp_path / "file") == [*lines, "last"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (gzip.compress(CHINESE.encode(), mtime=0)[:-12], "gzip file is damaged"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a text file"),
        ((CHINESE * 3).encode()[:-2], "line 3.*cut short"),
        (CHINESE.encode() * 9 + b"\xff" + CHINESE.encode(), "line 10.*mixed encodings"),
    ],
)
def test_damaged_files_are_refused(tmp_path, data, cause):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(UserError, match=cause):
        read_text(tmp_path / "file")
