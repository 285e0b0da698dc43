import gzip
import json
from pathlib import Path

import pytest

from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import parse_columns, read_bags, read_posts, read_references
from latentgen.errors import UserError
from latentgen.files import limits
from latentgen.text.chinese import Chinese

FORMATS = Path(__file__).parent / "formats"
SAMPLES = [path for path in sorted(FORMATS.glob("*/*")) if path.stem != "parallel"]
HI = [Bag("Hi, you", ("Hello", "Hey"))]
PAIRS = "".join(f"Post {number}?\tReply {number}.\n" for number in range(5))


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        Path(name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return name

    return write


def expected(folder):
    rows = map(json.loads, (folder / "expected.jsonl").read_text(encoding="utf-8").splitlines())
    return as_models_see([Bag(row["post"], row["responses"], tuple(row.get("context", ()))) for row in rows], folder)


def as_models_see(bags, folder):
    normalize = Chinese().normalize if folder.name == "zh" else str
    return [Bag(normalize(bag.post), tuple(map(normalize, bag.responses)), bag.context) for bag in bags]


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_every_format_gives_the_same_bags(path, tmp_path, caplog):
    # With no suffix to go by, as on standard input.
    nameless = tmp_path / "corpus"
    nameless.write_bytes(path.read_bytes() if path.suffix == ".gz" else gzip.compress(path.read_bytes()))
    for bags in read_bags(path), read_bags(nameless), read_posts(path), read_references([path]):
        assert as_models_see(bags, path.parent) == expected(path.parent)
    assert not caplog.messages


@pytest.mark.parametrize("folder", [FORMATS / "en", FORMATS / "zh"])
@pytest.mark.parametrize("order", [1, -1])
def test_parallel_files_pair_up_by_name(folder, order):
    paths = [folder / "parallel.post", folder / "parallel.response"][::order]
    assert as_models_see(read_bags(paths), folder) == expected(folder)


def test_segmented_and_plain_chinese_share_their_bags():
    plain = FORMATS / "zh/pairs.tsv"
    assert read_bags([plain, FORMATS / "zh/lccc.json", FORMATS / "zh/weibo-segmented.tsv"]) == read_bags(plain)


def test_given_words_keep_their_spaces():
    assert read_bags([("今天 好 热", "是/v 啊/y")]) == [Bag("今天 好 热", ("是/v 啊/y",))]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", {"train": [["Hi, you", "Hello"]], "valid": [["Hi, you", "Hey"]], "test": []}),
        ("a.json", {"version": 2, "data": [{" Question ": "Hi, you", "ANSWERS": ["Hello", "Hey", "Hello"]}]}),
        ("a.json", {"post": ["Hi, you", "Hi, you"], "response": ["Hello", "Hey"]}),
        ("a.json", {"post": {"0": "Hi, you", "1": "Hi, you"}, "response": {"0": "Hello", "1": "Hey"}}),
        ("a.json", [{"instruction": "Hi,", "input": "you", "output": reply} for reply in ("Hello", "Hey")]),
        ("a.json", '```json\n{\n "post": "Hi, you",\n "reply": "Hello"\n}\n["Hi, you", "Hey"]\n```\n'),
        ("a.csv", ",post,responses\n0,\"Hi, you\",\"['Hello', 'Hey']\"\n"),
        ("a.csv", 'Reply 10,Reply 2,post\nHey,Hello,"Hi, you"\n'),
        ("a.csv", 'post,reply\r"Hi, you",Hello\r"Hi, you",Hey\r'),
        ("a.csv", 'post,reply\n"Hi, you",Hello\n\ufeffpost,reply\n"Hi, you",Hey\n'),
        ("a.tsv", '"Hi, you"\tHello\r\n"Hi, you"\tHey\r\n\r\n'),
        ("a.tsv", " Hi,\u00a0 you\u200b\tHello\t\n\nHi, you\t\t\x1b[32mHey\x1b[0m"),
        ("a.txt", "source\ttarget\tid\nHi, you\tHello\t1\nHi, you\tHey\t2\n"),
    ],
)
def test_other_ways_to_save_a_corpus(write, name, content):
    assert read_bags(write(name, content)) == HI


def test_quote_marks_between_tabs_are_text_and_never_join_lines(write):
    bags = read_bags(write("a.tsv", '"Open\tone\nshut"\ttwo\n"Both"\tthree\n'))
    assert bags == [Bag('"Open', ("one",)), Bag('shut"', ("two",)), Bag('"Both"', ("three",))]


def test_json_numbers_stay_as_written(write):
    bags = read_bags(write("a.jsonl", '{"post": "Price?", "responses": [1.50, 0, null, NaN]}'))
    assert bags == [Bag("Price?", ("1.50", "0"))]


def test_only_the_assistant_replies():
    turns = [("System", "Be brief."), ("assistant", "Hello."), ("user", "Rain?"), ("tool", "{}"), ("assistant", "No.")]
    messages = [{"role": role, "content": [{"type": "text", "text": text}]} for role, text in [*turns, ("user", "Ta.")]]
    assert read_bags([{"messages": messages}]) == read_bags([messages]) == [Bag("Rain?", ("No.",), ("Hello.",))]


def test_a_parlai_episode_gives_context(write):
    text = "text:A\tlabels:B|b__PIPE__b\ntext:C\tlabels:D\tepisode_done:True\ntext:E\tlabels:F\n"
    assert read_bags(write("a.txt", text)) == [Bag("A", ("B", "b|b")), Bag("C", ("D",), ("A", "B")), Bag("E", ("F",))]


def test_lines_that_often_have_more_turns_are_dialogues(write):
    bags = read_bags(write("a.txt", "One?\tTwo.\tThree.\nHi!\tHello.\n"))
    assert bags == [Bag("One?", ("Two.",)), Bag("Two.", ("Three.",), ("One?",)), Bag("Hi!", ("Hello.",))]


def test_an_empty_turn_does_not_make_its_neighbours_a_pair(caplog):
    assert read_bags([["A", "B", "", "C", "D"]]) == [Bag("A", ("B",)), Bag("C", ("D",), ("A", "B"))]
    assert "cut 1 row at an empty turn" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "kept", "report"),
    [
        ("a.tsv", PAIRS + "A\tstray\ttab\n", 5, "skipped 1 row with a stray tab, first at a.tsv, line 6"),
        ("a.tsv", PAIRS + "Alone\nAlone too\t\n", 5, "skipped 2 rows with no reply, first at a.tsv, line 6"),
        ("a.tsv", "\tUnasked\n" + PAIRS, 5, "skipped 1 row with no post, first at a.tsv, line 1"),
        ("a.csv", 'post,reply\n"A\nB",C\nWell, no,D\n', 1, "1 row with a stray delimiter, first at a.csv, line 4"),
        ("a.csv", "post,reply,\nA,B,C\n", 1, "cut 1 row at the last column that has a name, first at a.csv, line 2"),
        ("a.jsonl", '["A", "B"]\n\n{"x": 1}\n', 1, "1 row without the columns needed, first at a.jsonl, line 3"),
        ("a.json", '[["A", "B"], ["C"]]', 1, "skipped 1 row with no reply, first at a.json, line 1, item 2"),
        ("a.jsonl", '["A", "B \\ud83d"]', 1, "cut 1 row holding half of an emoji"),
    ],
)
def test_rows_left_out_are_counted_with_the_first_line(write, caplog, name, content, kept, report):
    assert len(read_bags(write(name, content))) == kept
    assert report in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.tsv", "", "a.tsv: the file is empty"),
        ("a.txt", "Just, text\nand more\n", "parallel files.*--columns"),
        ("a.csv", "post,reply\n", "no posts and replies"),
        ("a.csv", "left,right\nA,B\n", "among 'left', 'right'.*--columns"),
        ("a.tsv", "first_turn\tsecond_turn\nA\tB\n", "among 'first_turn', 'second_turn'.*--columns"),
        ("a.csv", "question,prompt,answer\nA,B,C\n", "'prompt', 'question' could be the post.*--columns post="),
        ("a.tsv", "1\tHi?\tYes.\n2\tHo?\tNo.\n", "column 1 holds numbers.*post=2,response=3"),
        ("a.jsonl", '{"x": "A", "y": "B"}\n{"x": "C", "y": "D"}', "line 1: .* among 'x', 'y'.*--columns"),
        ("a.jsonl", '["A", "B"]\n["C", "D\n["E", "F"]\n', "a.jsonl, line 2, column 9: invalid JSON"),
        ("a.jsonl", '["A", "B"]\n{"post": {"en": "A"}, "reply": "B"}', "line 2: expected text"),
        ("a.conv", "E\nM A\nM B\nstray\n", "line 4: expected 'E'"),
        ("a.parquet", "PAR1 cut short", "Parquet file is damaged"),
    ],
)
def test_bad_files_name_the_cause(write, name, content, cause):
    with pytest.raises(UserError, match=cause):
        read_bags(write(name, content))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: ["A", "x" * (limits.MAX_CHARACTERS + 1)], "longer than the limit of 100,000"),
        (lambda: ["A"] * (limits.MAX_TURNS + 1), "turns is longer than the limit"),
        (lambda: {"post": "A", "responses": list(range(limits.MAX_REPLIES + 1))}, "more replies than the limit"),
        (lambda: "[" * (limits.MAX_NESTING + 1) + "]" * (limits.MAX_NESTING + 1), "nested deeper"),
        (lambda: "[" * 100_000, "nested deeper"),
    ],
)
def test_input_beyond_a_limit_is_refused(write, content, cause):
    with pytest.raises(UserError, match=f"a.json, line 1: .*{cause}"):
        read_bags(write("a.json", content()))


def test_columns_by_name_or_number(write):
    write("a.csv", 'context,"Said, first",then\nAt work,"Hi, you",Hello\n')
    write("b.jsonl", {"post": "Hi, you", "responses": ["Hey"]})
    assert read_bags(["a.csv", "b.jsonl"], parse_columns("post=said, first,response=THEN")) == HI
    assert read_bags("a.csv", parse_columns("post=said first,response=then,context=context"))[0].context == ("At work",)
    assert read_bags(write("c.txt", '1;Hello;"Hi, you"\n2;Hey;Hi, you\n'), parse_columns("post=3,response=2")) == HI
    with pytest.raises(UserError, match="no column 'than' among 'context'"):
        read_bags("a.csv", {"post": "context", "response": "than"})


@pytest.mark.parametrize("text", ["", "question", "post=", "post=a,post=b", "post=a,reply=b", "post=a,response=a"])
def test_malformed_columns_are_refused(text):
    with pytest.raises(UserError, match="--columns"):
        parse_columns(text)


@pytest.mark.parametrize("replies", ["1\n2\n", "1\n2\n\n"])
def test_a_blank_line_that_shifts_parallel_files_is_refused(write, replies):
    with pytest.raises(UserError, match=r"a\.txt has 3, b\.txt has 2\. Line 2 of a\.txt is blank"):
        read_bags([write("a.txt", "A\n\nB\n"), write("b.txt", replies)])


def test_a_blank_line_in_aligned_files_costs_only_its_own_pair(write, caplog):
    bags = read_bags([write("a.txt", "A\n\nC\u2028c\n"), write("b.txt", "1\n2\n3\n\n")])
    assert bags == [Bag("A", ("1",)), Bag("C c", ("3",))]
    assert "skipped 1 row with no post, first at a.txt + b.txt, line 2" in caplog.text


@pytest.mark.parametrize(
    "lines",
    [
        ["Well, hi", "", 'He said "no, thanks', "Well, hi", "a\tstray tab", ""],
        ["one\ttab"],
        ['{"a": 1} is what it printed'],
        ["[哈哈]今天好热", "[泪]"],
        ["text", "question, answer", "Anything else?", "Thanks"],
        ["x" * (2 * limits.MAX_CHARACTERS)],
        [],
    ],
)
def test_plain_posts_give_a_bag_for_every_line(write, lines):
    assert read_posts(write("posts.txt", "".join(line + "\n" for line in lines))) == [Bag(line) for line in lines]


def test_posts_in_a_corpus_need_no_replies(write):
    assert read_posts(write("a.csv", 'id,Question\n1,"Hi, you"\n')) == [Bag("Hi, you")]
    rows = '{"post": ""}\n{"post": ""}\n{"messages": [{"role": "user", "content": "A"}]}\n{"context": ["B", "C"]}'
    assert read_posts(write("a.jsonl", rows)) == [Bag(""), Bag(""), Bag("A"), Bag("C", (), ("B",))]


def test_line_aligned_references_are_never_merged(write):
    paths = [write("ref0", "Yes, sure\nYes, sure\n\n"), write("ref1", "Fine\n\nNo\n")]
    references = [("Yes, sure", "Fine"), ("Yes, sure",), ("No",)]
    assert read_references(paths) == [Bag("", responses) for responses in references]
    assert read_references(paths, write("posts", "A\nA\nB\n")) == list(map(Bag, "AAB", references))


@pytest.mark.parametrize(
    ("files", "posts", "cause"),
    [
        (["A\nB\n", "A\n"], None, "ref0 has 2, ref1 has 1"),
        (["A\nB\n"], "P\n", "ref0 has 2, posts has 1"),
        (["A\n", ""], None, "ref1: the file is empty"),
        (["A\n\n", "A\n \n"], None, "line 2: there is no reference"),
        (['{"post": "A", "responses": ["B"]}\n{"post": "C", "responses": []}'], None, "line 2: .* no reference"),
        (["A\n", PAIRS], None, "one kind only"),
    ],
)
def test_references_that_cannot_line_up_are_refused(write, files, posts, cause):
    with pytest.raises(UserError, match=cause):
        read_references([write(f"ref{k}", text) for k, text in enumerate(files)], posts and write("posts", posts))


def test_a_row_that_holds_a_columns_number_is_no_header(write):
    posts = read_posts(write("a.tsv", "1\tHi\n2\tYo\n3\tHey\n"), {"post": "2"})
    assert [bag.post for bag in posts] == ["Hi", "Yo", "Hey"]


def test_ids_are_not_taken_for_posts(write):
    with pytest.raises(UserError, match=r"column 1 holds numbers.*--columns"):
        read_posts(write("a.tsv", "1\tHi\n2\tYo\n"))
    assert read_bags(write("b.tsv", "One?\t1\nTwo?\t2\n")) == [Bag("One?", ("1",)), Bag("Two?", ("2",))]


def test_a_stray_comma_is_noticed_even_when_the_last_column_is_empty(write, caplog):
    assert read_bags(write("a.csv", "post,response,notes\nHi, there,Hello,\nA,B,\n")) == [Bag("A", ("B",))]
    assert "stray delimiter, first at a.csv, line 2" in caplog.text


def test_a_semicolon_in_a_table_of_one_column_is_text(write):
    assert read_posts(write("a.csv", "post\nHi\nsee you ;)\n")) == [Bag("Hi"), Bag("see you ;)")]


def test_parallel_files_are_posts_and_references(write):
    files = [write("test.post", "A\nB\n"), write("test.response", "C\nD\n")]
    assert read_references(files) == [Bag("A", ("C",)), Bag("B", ("D",))]


def test_no_post_that_awaits_a_reply_is_lost(write):
    assert read_posts(write("a.json", ["A", "B", "C"])) == [Bag("A"), Bag("B"), Bag("C")]
    turns = [{"role": role, "content": text} for role, text in [("user", "A"), ("assistant", "B"), ("user", "C")]]
    assert read_posts(write("b.jsonl", {"messages": turns}))[-1] == Bag("C", (), ("A", "B"))


def test_only_the_assistants_turn_of_a_chosen_conversation_is_the_reply():
    chosen = [{"role": "user", "content": "Q"}, {"role": "assistant", "content": "A"}]
    assert read_bags([{"prompt": "Q", "chosen": chosen}]) == [Bag("Q", ("A",))]


def test_a_list_as_numpy_prints_it_is_several_replies(write):
    assert read_bags(write("a.csv", 'post,responses\nQ,"[\'A\' ""It\'s B""]"\n')) == [Bag("Q", ("A", "It's B"))]


def test_a_name_that_begins_with_a_tilde_is_a_name(write):
    assert read_bags(write("~$pairs.tsv", "A\tB\n")) == [Bag("A", ("B",))]
