"""The blind-reading command in eval/."""

import json
from pathlib import Path

import pytest

from eval.reading import main, read_reading_key
from latentgen.reports.ratings.rated import read_rated

POSTS = [f"Do you like thing {n}?" for n in range(12)]
MARKS = {"Fine": 2, "Person": 3, "Broken": 0, "Yes": 1, "(empty": 0}


def write_lines(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def system(name, posts, texts, **more):
    write_lines(name, [{"post": post, "candidates": [{"text": text} for text in texts], **more} for post in posts])


def write(*systems, out="read", posts=8, seed=0):
    main(["write", *systems, "--refs", "refs.jsonl", "--posts", str(posts), "--seed", str(seed), "--out", out])
    return Path(out, "sheet.txt").read_text(encoding="utf-8")


def posts_of(sheet):
    """Each post with its replies, as a reader finds them on the sheet."""
    blocks = [[x for x in block.splitlines() if not x.startswith("Context")] for block in sheet.split("\n\n")[2:]]
    return [(post.split(": ", 1)[1], [line.split(" ", 1)[1] for line in replies]) for post, *replies in blocks]


def mark(sheet, name, marks=MARKS):
    lines = [
        " ".join([str(post), *(f"{n}:{marks[reply.split()[0]]}" for n, reply in enumerate(replies, 1))])
        for post, (_, replies) in enumerate(posts_of(sheet), 1)
    ]
    Path(name).write_text("\n".join([sheet.split("`")[1], *lines]))


@pytest.fixture
def sheet(tmp_path, monkeypatch):
    """Each system lacks a post, and both say yes."""
    monkeypatch.chdir(tmp_path)
    write_lines("refs.jsonl", [{"post": x, "responses": [f"person says {n} ." for n in range(7)]} for x in POSTS])
    system("good.jsonl", POSTS[1:], ["Yes.", *(f"Fine by me {n}." for n in range(6))])
    system("bad.jsonl", POSTS[-2::-1], ["yes", "broken the a"])
    return write("good.jsonl", "bad.jsonl")


@pytest.fixture
def tally(capsys):
    def run(*arguments):
        capsys.readouterr()
        main(["tally", "read", *arguments])
        return capsys.readouterr().out

    return run


def test_the_sheet_pools_shuffles_and_hides_the_sources(sheet):
    posts = posts_of(sheet)
    assert len(dict(posts)) == 8
    assert set(dict(posts)) <= set(POSTS[1:-1])
    for _, replies in posts:
        assert sorted(reply.split()[0] for reply in replies) == ["Broken", *["Fine"] * 4, *["Person"] * 5, "Yes"]
        assert not any(reply.endswith((".", " ")) for reply in replies)
    assert len({replies.index("Yes") for _, replies in posts}) > 2
    assert not any(name in sheet for name in ("good", "bad", "people"))


def test_the_seed_fixes_the_posts_and_peoples_replies_whatever_the_systems(sheet):
    def drawn(text):
        return [(post, {x for x in replies if x.startswith("Person")}) for post, replies in posts_of(text)]

    system("other.jsonl", POSTS[1:-1], ["No."])
    assert write("good.jsonl", "bad.jsonl", out="again") == sheet
    assert drawn(write("other.jsonl", out="other")) == drawn(sheet)
    assert drawn(write("other.jsonl", out="reseeded", seed=1)) != drawn(sheet)


def test_posts_are_matched_with_their_context_and_chinese_spacing_is_hidden(sheet):
    write_lines(
        "refs.jsonl", [{"post": "你 呢", "context": [x], "responses": ["我 也 是 。"]} for x in ("饿 了", "困 了")]
    )
    system("zh.jsonl", ["你呢"], ["我也是", "去睡吧。"], context=["困了"])
    text = write("zh.jsonl", out="zh", posts=1)
    assert "\nContext: 困了\nPost 1: 你呢\n" in text
    assert sorted(posts_of(text)[0][1]) == ["去睡吧", "我也是"]


def test_marks_go_to_every_system_that_gave_the_reply(sheet, tally):
    mark(sheet, "a.txt")
    mark(sheet, "b.txt", MARKS | {"Yes": 2})
    result = json.loads(tally("a.txt", "b.txt", "--json"))
    assert [(x["system"], x["replies"], x["sense"]["mean"], x["specificity"]["mean"]) for x in result["systems"]] == [
        ("good.jsonl", 40, 0.9, 0),
        ("bad.jsonl", 16, 0.25, 0),
        ("people", 40, 1, 1),
    ]
    gap = result["differences"][0]
    assert (gap["system"], gap["less"], gap["sense"]["difference"]) == ("good.jsonl", "bad.jsonl", pytest.approx(0.65))
    assert gap["sense"]["p_value"] < 0.05 < gap["specificity"]["p_value"]
    assert result["agreement"]["marks"]["exact"] == pytest.approx(10 / 11)
    assert "| bad.jsonl | 16 | 0.25 (0.25 to 0.25) |" in tally("a.txt", "b.txt")
    assert "model-labelled" in tally("a.txt")
    assert "model" not in tally("a.txt", "--readers", "people")


def test_intervals_resample_whole_posts_and_no_reply_counts_against_a_system(sheet, tally):
    rows = [{"post": post, "candidates": [{"text": f"Fine {k}"} for k in range(5)]} for post in POSTS[:6]]
    write_lines("half.jsonl", [*rows, *({"post": post, "candidates": []} for post in POSTS[6:])])
    Path("read").rename("earlier")
    mark(write("half.jsonl", posts=12), "a.txt")
    sense = json.loads(tally("a.txt", "--json"))["systems"][0]["sense"]
    assert sense["mean"] == pytest.approx(30 / 36)
    assert 0.5 < sense["interval"][0] < 0.7 < 0.9 < sense["interval"][1] < 1


def test_ratings_have_the_mean_mark_and_another_reply_as_the_reference(sheet, tally):
    mark(sheet, "a.txt")
    mark(sheet, "b.txt", MARKS | {"Yes": 2})
    tally("a.txt", "b.txt", "--ratings", "ratings.jsonl")
    rows = [json.loads(line) for line in Path("ratings.jsonl").read_text().splitlines()]
    assert len(rows) == len(read_rated("ratings.jsonl").ratings) == 40 + 16 + 40
    assert {(x["system"], x["rating"]) for x in rows if x["response"] == "Yes."} == {
        ("good.jsonl", 1.5),
        ("bad.jsonl", 1.5),
    }
    assert all(x["reference"].startswith("Person") and x["reference"] != x["response"] for x in rows)
    with pytest.raises(SystemExit, match="would overwrite"):
        tally("a.txt", "--ratings", "a.txt")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\n3 1:2", "\n3 1:4", "line 4, post 3: reply 1 has the mark '4'"),
        ("\n3 1:2", "\n3", "lacks 1 of the 88 marks: post 3, reply 1$"),
        ("\n3 1:2", "\n3 12:2 1:2", "post 3: this post has no reply 12"),
        ("\n3 1:2", "\n3 2:2", "post 3: reply 2 is marked twice"),
        ("\n3 1:2", "\n3 2", "post 3: expected `reply number:mark`"),
        ("\n3 1:2", "\n9 1:2", "only posts 1 to 8"),
        ("\n3 1:2", "\n1:2", "line 4: expected a post's number"),
        ("sheet ", "sheet 0", "may answer another sheet"),
    ],
)
def test_a_bad_mark_is_named(sheet, tally, old, new, message):
    mark(sheet, "a.txt", dict.fromkeys(MARKS, 2))
    Path("a.txt").write_text(Path("a.txt").read_text().replace(old, new))
    with pytest.raises(SystemExit, match=message):
        tally("a.txt")


def test_bad_input_is_refused_and_no_sheet_is_overwritten(sheet, tally):
    key = read_reading_key(Path("read"))
    with pytest.raises(SystemExit, match="already exists"):
        write("good.jsonl")
    assert read_reading_key(Path("read")) == key
    with pytest.raises(SystemExit, match=r"only 10 of the 12 .*good.jsonl: 11, bad.jsonl: 11"):
        write("good.jsonl", "bad.jsonl", out="more", posts=11)
    Path("plain.txt").write_text("Yes.\nNo.\n")
    with pytest.raises(SystemExit, match="does not name its posts"):
        write("plain.txt", out="plain")
    with pytest.raises(SystemExit, match="given twice"):
        tally("a.txt", "a.txt")
