import json
from pathlib import Path

import pytest

from latentgen import UserError, score

POSTS = ["Tea?", "Do you like cats?"]
REPLIES = ["I like tea.", "Dogs are better."]
BAGS = [["I like tea too.", "No thanks."], ["Cats are better."]]


def write(name, lines):
    Path(name).parent.mkdir(exist_ok=True)
    rows = (line if isinstance(line, str) else json.dumps(line) for line in lines)
    Path(name).write_text("".join(f"{row}\n" for row in rows), encoding="utf-8")
    return name


def generated(posts=POSTS):
    return [{"post": post, "candidates": [{"text": text}]} for post, text in zip(posts, REPLIES, strict=True)]


def scores(*arguments, **options):
    return [row | {"system": ""} for row in score(*arguments, **options).rows]


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write("test.jsonl", [{"post": post, "responses": bag} for post, bag in zip(POSTS, BAGS, strict=True)])


def test_every_form_of_input_gives_the_same_scores(corpus):
    expected = scores(REPLIES, BAGS, posts=POSTS)
    aligned = [write("ref.0", [BAGS[0][0], BAGS[1][0]]), write("ref.1", [BAGS[0][1], ""])]
    assert scores(write("replies.txt", REPLIES), corpus) == expected
    assert scores(Path("replies.txt"), aligned, posts=write("posts.txt", POSTS)) == expected
    assert scores(REPLIES, aligned, posts=POSTS) == expected
    assert scores(REPLIES, [{"post": p, "responses": bag} for p, bag in zip(POSTS, BAGS, strict=True)]) == expected
    assert scores(write("replies.jsonl", generated()), aligned) == expected  # it brings its own posts


def test_latents_and_further_candidates_are_read_from_generates_output(corpus):
    rows = generated()
    rows[0]["candidates"] = [{"text": "the cat", "pattern": ["DT", "VB"], "sentence": "the dog"}, {"text": "the end"}]
    rows[1]["candidates"] = []
    row = score(write("replies.jsonl", rows), corpus).rows[0]
    assert (row["pos_edit_distance"], row["latent_overlap"], row["self_f1"]) == pytest.approx((1 / 2, 1 / 3, 1 / 2))


def test_a_blank_line_is_an_empty_reply_and_json_in_a_reply_is_text(corpus):
    assert scores(write("replies.txt", ["", REPLIES[1]]), corpus) == scores(["", REPLIES[1]], corpus)
    assert scores(write("replies.txt", ['{"a": 1}', REPLIES[1]]), corpus) == scores(['{"a": 1}', REPLIES[1]], corpus)


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_differences_that_cannot_be_seen_cost_no_match(encoding, line_end):
    Path("replies").write_bytes(f"a cafe\u0301{line_end}te\u200ba time{line_end}".encode(encoding))
    assert score("replies", ["a café", "tea time"]).rows[0]["max_f1"] == 1


def test_no_system_is_lost_to_another_of_its_name(corpus):
    files = [write(name, REPLIES) for name in ("a/out", "b/out", "b/out", "human")]
    assert [system.name for system in score(files, corpus).systems] == ["a/out", "b/out", "b/out (2)", "human (2)"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "replies is empty"),
        (REPLIES[:1], "replies has replies to 1 posts, but there are 2 in test.jsonl"),
        ([*REPLIES, "third"], "not one for each reference"),
        ([*REPLIES, "", ""], "remove those at the end"),
        (generated(["Tea?", "Dogs?"]), "replies, line 2: the post 'Dogs.' is not in test.jsonl"),
        (generated(["Tea?", "tea ?"]), "replies, line 2: the post 'tea .' has more rows here"),
        (generated()[:1], "no reply to 1 of the 2 posts in test.jsonl. The first is post 2"),
        (generated(["", "Tea?"]), "replies, line 2: .* same order"),
        ([generated()[0], '{"post": "Do you'], "replies, line 2, column 17: invalid JSON"),
        ([generated()[0], {"candidates": [{"text": None}]}], r"replies, line 2: candidates\.0\.text"),
        ([{"said": text} for text in REPLIES], "replies, line 1: found no replies among 'said'"),
    ],
)
def test_a_bad_file_of_replies_is_named_with_its_counts_or_line(corpus, lines, message):
    with pytest.raises(UserError, match=message):
        score(write("replies", lines), corpus)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"refs": [["a"], [" "]]}, "Post 2 has no reference"),
        ({"hypotheses": ["a", None]}, "item 2: expected a text"),
        ({"posts": POSTS[:1]}, "1 posts, and references for 2"),
        ({"unit": "letter"}, "word, char, given"),
        ({"report": "test.jsonl/report.html"}, "cannot be written"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(UserError, match=message):
        score(**{"hypotheses": REPLIES, "refs": BAGS} | options)


def test_another_language_needs_naming_only_to_find_its_words():
    russian = ["сегодня очень жарко и совсем нет ветра", "да и завтра тоже"]
    assert score(russian, russian, unit="given").rows[0]["max_f1"] == 1
    with pytest.raises(UserError, match="--language"):
        score(russian, russian)


def test_generated_lines_match_posts_that_hold_invisible_or_very_long_text(tmp_path):
    posts = ["Tea\u200b?", "so " * 50_000]
    lines = [json.dumps({"post": post, "candidates": [{"text": "Yes."}]}) for post in posts]
    for name, content in {"replies.jsonl": lines, "posts.txt": posts, "ref.txt": ["Yes."] * 2}.items():
        (tmp_path / name).write_text("\n".join(content), encoding="utf-8")
    card = score(tmp_path / "replies.jsonl", tmp_path / "ref.txt", posts=tmp_path / "posts.txt")
    assert card.rows[0]["max_f1"] == 1


@pytest.mark.parametrize("unit", ["word", "char", "given"])
def test_given_tags_are_no_part_of_a_reference(unit):
    assert score(["Hava iyi"], [["Hava/NOUN iyi/ADJ"]], unit=unit).rows[0]["max_f1"] == 1


def test_replies_are_matched_to_references_by_post(corpus):
    table = write("replies.csv", ["post,response", f"do you like CATS ?,{REPLIES[1]}", f"Tea?,{REPLIES[0]}"])
    assert scores(table, corpus) == scores(REPLIES, corpus)


def test_equal_posts_are_matched_by_their_contexts():
    turns = [{"context": [context], "post": "Why?", "response": f"{context} is good"} for context in ("Tea", "Rain")]
    assert score(write("replies.jsonl", turns[::-1]), turns).rows[0]["max_f1"] == 1


def test_without_references_a_post_may_recur_and_only_what_needs_none_is_given():
    rows = [{"post": post, "response": reply} for post, reply in [("Tea?", "tea"), ("Cats?", "No."), ("Tea?", "Yes.")]]
    card = score([write("a.jsonl", rows), write("b.jsonl", [rows[1], rows[0], rows[2]])], no_judge=True)
    assert [row["system"] for row in card.rows] == ["a.jsonl", "b.jsonl", "parrot"]
    assert set(card.rows[0]) == {
        "system",
        "control",
        "echo",
        "stutter",
        "distinct",
        "top_share",
        "signature",
        "intervals",
    }
    assert card.rows[0]["echo"] == pytest.approx(1 / 3)
    assert card.systems[0].candidates == card.systems[1].candidates
    assert not card.has_references


def test_without_references_one_reply_to_every_post_is_a_collapse_but_not_to_one_post():
    posts = [f"post {n}" for n in range(8)]
    assert "has collapsed" in score(["Sure."] * 8, posts=posts, no_judge=True).warnings[0]
    assert not score(["Sure."] * 8, posts=posts[:1] * 8, no_judge=True).warnings
