import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from latentgen import UserError
from latentgen.cli.ratings import app
from latentgen.correlating import correlate_files
from tests import fake_judge

RECORDS = [
    {"post": f"thing{n} ?", "response": reply.format(n), "rating": rating, "reference": f"I like kind{n} ."}
    for reply, rating in [("We like kind{} .", 4.5), ("no idea at all", 1)]
    for n in range(6)
]


@pytest.fixture(autouse=True)
def judge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("good.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
    lines = [f"{row['post']};{row['response']};{str(6 - row['rating']).replace('.', ',')}" for row in RECORDS]
    Path("reversed.csv").write_text(
        "\n".join(["Post;Reply;Rating", *lines, "thing0 ?;unrated;", "thing1 ?;unrated;NA", "Total;;39"])
    )
    return fake_judge.install(monkeypatch)


def run(*arguments):
    return CliRunner().invoke(app, ["correlate", *arguments], catch_exceptions=False).stdout


def test_each_file_and_the_mean_have_every_measure_that_applies(judge, caplog):
    good, backwards, mean = map(json.loads, run("good.jsonl", "reversed.csv", "--json").splitlines())
    assert [row["spearman"]["sense"] for row in (good, backwards, mean)] == pytest.approx([1, -1, 0])
    assert good["intervals"]["max_f1"] == pytest.approx([1, 1])
    assert (len(good["spearman"]["bleu"]), good["spearman"]["stutter"]) == (4, None)
    assert "chrf" not in backwards["spearman"]
    assert (mean["files"]["sense"], mean["files"]["chrf"]) == (2, 1)
    assert (good["replies"], good["posts"]) == (12, 6)
    assert len(judge.loads) == 1
    assert [len(bags) for bags, _ in judge.calls] == [6, 6]
    assert "skipped 2 rows with no rating" in caplog.text
    assert "skipped 1 row of totals" in caplog.text


def test_each_file_has_its_own_language_and_comes_as_soon_as_it_is_ready(judge):
    Path("zh.tsv").write_text(
        "post\tresponse\trating\n你好吗\t我很好\t5\n你好吗\t下雨\t１\n吃了吗\t吃了\t4\n", encoding="utf-8"
    )
    results = correlate_files(["good.jsonl", "zh.tsv"])
    assert next(results).row["file"] == "good.jsonl"
    assert len(judge.calls) == 1
    assert next(results).row["signature"].startswith("lang:zh")
    assert [language for language, *_ in judge.loads] == ["en", "zh"]


def test_the_table_without_a_judge(judge):
    printed = run("good.jsonl", "--no-judge")
    assert "ROUGE-L 1.000 1.000 to 1.000" in " ".join(printed.split())
    assert "sense" not in printed
    assert not judge.loads


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("post,response\na,b\n", "no 'rating' column"),
        ("post,response,rating\na,b,3\na,c,good\n", "line 3: the rating 'good' is not a number"),
        ("post,response,rating\na,b,3\n", "at least 3"),
        ("post,response,rating\na,,1\nb,,2\nc,,3\n", "every response is empty"),
        ("post,response,rating\n" + "a,b,3\n" * 3, "every rating is 3"),
    ],
)
def test_a_bad_file_is_refused_before_any_is_judged(judge, text, message):
    Path("bad.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        run("good.jsonl", "bad.csv")
    assert not judge.loads
