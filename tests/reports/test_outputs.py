import csv
import json
from pathlib import Path

import pytest
import sacrebleu

from latentgen import UserError, score

POSTS = ["Tea?", "Cats?", "Rain?"]
REPLIES = ["I like tea a lot", "", "it rains"]
BAGS = [["I like green tea a lot", "no"], ["cats are fine", "yes"], ["it rains all day", "never"]]
HOSTILE = "=1+1;@a|b_c & 100% \\input{x} <i>[l](u)\nnext"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name):
    card = score({HOSTILE: REPLIES, "好": POSTS}, BAGS, posts=POSTS, no_judge=True, table=name)
    return card, Path(name).read_text(encoding="utf-8-sig")


def test_a_csv_table_has_the_exact_figures_and_no_formula():
    card, text = written("new/scores.csv")
    rows = list(csv.DictReader(text.splitlines()))
    assert [row["system"] for row in rows[1:]] == [row["system"] for row in card.rows[1:]]
    assert rows[0]["system"].startswith("'=1+1; @a")
    assert [float(row["lift"]) for row in rows] == [row["lift"] for row in card.rows]
    assert [float(rows[1][f"chrf_{end}"]) for end in ("low", "high")] == card.rows[1]["intervals"]["chrf"]
    assert (rows[0]["chrf_p"], float(rows[1]["chrf_p"])) == ("", card.rows[1]["p_values"]["chrf"])


def test_a_markdown_table_shows_a_name_as_it_is():
    from markdown_it import MarkdownIt

    card, text = written("scores.md")
    html = MarkdownIt().enable("table").render(text)
    assert "=1+1;@a|b_c &amp; 100% \\input{x} &lt;i&gt;[l](u) next</td>" in html
    assert html.count("<tr>") == 1 + len(card.rows)
    assert f">{card.rows[0]['chrf']:.2f} ±" in html


def test_a_latex_table_escapes_a_name():
    card, text = written("scores.tex")
    rows = [line for line in text.splitlines() if line.endswith(r"\\")]
    assert rows[1].startswith(r"=1+1;@a\textbar{}b\_c \& 100\% \textbackslash{}input\{x\} \textless{}i")
    assert (len(rows), len({row.count(" & ") for row in rows})) == (1 + len(card.rows), 1)
    assert all(line.startswith(("%", "\\")) or line in rows for line in text.splitlines())


def test_per_post_has_each_replys_scores_in_the_order_of_its_file():
    records = [{"post": post, "response": reply} for post, reply in zip(POSTS, REPLIES, strict=True)]
    Path("a.json").write_text(json.dumps(records))
    Path("b.json").write_text(json.dumps([*records[1:], records[0]]))
    card = score(["a.json", "b.json"], BAGS, posts=POSTS, no_judge=True, per_post="each.jsonl")
    lines = [json.loads(line) for line in Path("each.jsonl").read_text().splitlines()]
    assert [line.pop("system") for line in lines] == ["a.json"] * 3 + ["b.json"] * 3
    assert lines[3:] == [*lines[1:3], lines[0]]
    assert sum(line["rouge_l"] for line in lines) / 6 == pytest.approx(card.rows[0]["rouge_l"])
    for line, record, bag in zip(lines, records, BAGS, strict=False):
        assert record.items() <= line.items()
        assert line["bleu"][3] == pytest.approx(sacrebleu.sentence_bleu(line["response"], bag).score)
        assert line["chrf"] == pytest.approx(sacrebleu.sentence_chrf(line["response"], bag).score)


@pytest.mark.parametrize(
    ("option", "message"),
    [({"report": "t.tex"}, "use --table"), ({"table": "t.xlsx"}, ".csv or .md or .tex"), ({"per_post": "t"}, ".jsonl")],
)
def test_a_name_of_the_wrong_kind_is_refused_before_anything_is_read(option, message):
    with pytest.raises(UserError, match=message):
        score("missing.txt", **option)


@pytest.mark.parametrize("role", ["hypotheses", "refs", "posts", "train"])
@pytest.mark.parametrize(("option", "name"), [("table", "in.csv"), ("per_post", "in.jsonl"), ("report", "in.html")])
def test_no_input_is_overwritten(role, option, name):
    Path(name).write_text("mine")
    given = {"system": name} if role == "hypotheses" else [f"{name}#train"] if role == "train" else name
    with pytest.raises(UserError, match="would overwrite"):
        score(**{"hypotheses": REPLIES, role: given, option: Path(name).resolve()})
    assert Path(name).read_text() == "mine"


def test_a_file_that_cannot_be_written_loses_neither_the_scores_nor_the_other_files():
    Path("file").touch()
    with pytest.raises(UserError, match="cannot be written") as raised:
        score(REPLIES, BAGS, no_judge=True, per_post="file/each.jsonl", table="scores.md")
    assert raised.value.scorecard.rows[0]["chrf"] > 0
    assert Path("scores.md").exists()
