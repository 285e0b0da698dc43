import contextlib
import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_bags, read_posts, read_references
from latentgen.errors import UserError
from latentgen.text.chinese import Chinese

WORDS = st.text("xyé\"',;|:[]{}\\#1😀", min_size=1, max_size=4)
# The full stop keeps a text from being, in every respect, a quoted cell or a JSON value.
TEXTS = st.lists(WORDS, min_size=1, max_size=3).map(lambda words: " ".join(words) + ".")
PAIRS = st.lists(st.tuples(st.sampled_from(["Again?", "Once more?"]) | TEXTS, TEXTS), min_size=1, max_size=8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def grouped(pairs):
    posts = dict.fromkeys(post for post, _ in pairs)
    return [Bag(post, tuple(dict.fromkeys(reply for asked, reply in pairs if asked == post))) for post in posts]


def save(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


@given(PAIRS, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), st.booleans())
def test_a_spreadsheet_gives_its_pairs(folder, pairs, delimiter, quoting, wide):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("Post", "Reply"), *pairs])
    assert read_bags(save(folder, "a.csv", text.getvalue(), "utf-16" if wide else "utf-8")) == grouped(pairs)


@given(PAIRS, st.sampled_from(["\n", "\r\n"]))
def test_tabbed_and_parallel_files_give_their_pairs(folder, pairs, end):
    assert read_bags(save(folder, "a.tsv", end.join(map("\t".join, pairs)))) == grouped(pairs)
    posts, replies = (end.join(side) for side in zip(*pairs, strict=True))
    assert read_bags([save(folder, "a.post", posts), save(folder, "a.response", replies)]) == grouped(pairs)


@given(st.lists(st.lists(TEXTS, min_size=2, max_size=5), min_size=1, max_size=4), st.sampled_from([None, 2]))
def test_every_turn_answers_the_one_before_it(folder, dialogues, indent):
    bags = read_bags(save(folder, "a.json", json.dumps(dialogues, indent=indent)))
    found = {(*bag.context, bag.post, reply) for bag in bags for reply in bag.responses}
    assert found == {tuple(turns[:end]) for turns in dialogues for end in range(2, len(turns) + 1)}
    assert read_bags(bags) == read_bags(dialogues) == bags


@given(st.lists(TEXTS | st.just(""), max_size=8))
def test_plain_posts_come_back_line_for_line(folder, lines):
    assert [bag.post for bag in read_posts(save(folder, "a.txt", "".join(x + "\n" for x in lines)))] == lines


@given(st.lists(st.text("好aé1:， ", max_size=5).map(lambda text: "问" + text), min_size=1, max_size=20))
def test_chinese_posts_are_one_bag_exactly_when_they_normalize_alike(posts):
    normalize = Chinese().normalize
    bags = read_bags([(post, "答") for post in posts])
    assert [normalize(bag.post) for bag in bags] == list(dict.fromkeys(map(normalize, posts)))


PIECES = st.sampled_from(
    [*'\t\t\n\n\r,;"[]{}: x1好', "post", "reply", '"post":', "E\n", "M ", "__eou__", "text:", "\tlabels:", "sep=", "\0"]
)
KEYS = st.sampled_from(["post", "responses", "context", "messages", "role", "content", "train", "0"])
VALUES = st.recursive(
    st.sampled_from([None, True, 1, "", "user", "text"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=10,
)
JUNK = st.lists(PIECES, max_size=25).map("".join) | VALUES.map(json.dumps)
COLUMNS = st.sampled_from([None, {"post": "1", "response": "2"}, {"post": "x"}])


@given(JUNK, st.sampled_from(["a.csv", "a.tsv", "a.json", "a.txt"]), COLUMNS)
def test_any_file_gives_bags_or_a_clear_refusal(folder, text, name, columns):
    path = save(folder, name, text)
    with contextlib.suppress(UserError):
        assert all(bag.post and bag.responses and all(bag.responses) for bag in read_bags(path, columns))
    with contextlib.suppress(UserError):
        assert all(bag.responses for bag in read_references([path], None, columns))
    with contextlib.suppress(UserError):
        assert all(isinstance(bag.post, str) for bag in read_posts(path, columns))
