import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from latentgen import UserError, score
from latentgen.reports.reply_files import read_reply_file

SAMPLES = Path(__file__).parents[1] / "files/samples"
REPLIES = ["Yes, please.", "", 'Say "no".']
RECORDS = [{"id": place, "post": f"Post {place}?", "response": text} for place, text in enumerate(REPLIES)]


def texts(path, **options):
    return [group[0].text for group in read_reply_file(path, **options).candidates]


def saved(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.mark.parametrize("name", ["hyp-strings.jsonl", "hyp.csv", "hyp-with-posts.tsv", "hyp-response.jsonl"])
def test_the_references_themselves_score_100(name):
    assert score(SAMPLES / name, SAMPLES / "refs.jsonl").rows[0]["bleu"][0] == pytest.approx(100)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", json.dumps(REPLIES, indent=1)),
        ("a.txt", json.dumps(REPLIES)),
        ("a.txt", "\n".join(map(json.dumps, REPLIES))),
        ("a.json", json.dumps(RECORDS)),
        ("a.json", json.dumps({"data": RECORDS})),
        ("a.json", json.dumps({"predictions": REPLIES})),
        ("a.json", json.dumps([{"candidates": [{"text": text, "score": -1.5}]} for text in REPLIES], indent=1)),
        ("a.txt", 'response\nYes, please.\n\nSay "no".\n'),
        ("a.txt", '1. Yes, please.\n2.\n3. Say "no".\n'),
        ("a.txt", 'H-0\t-0.5\tYes, please.\nH-1\t-1.2\t\nH-2\t-0.1\tSay "no".\n'),
        ("a.txt", 'id,prediction\n1,"Yes, please."\n2,\n3,"Say ""no""."\n'),
        ("a.csv", 'Reply\n"Yes, please."\n""\n"Say ""no""."\n'),
        ("a.csv", 'response\nYes, please.\n\nSay "no".\n'),
        ("a.csv", 'Yes, please.\n\nSay "no".\n'),
        ("a.csv", ',0\n0,"Yes, please."\n1,\n2,"Say ""no""."\n'),
        ("a.csv", 'q1,"Yes, please."\nq2,#NAME?\nq3,"Say ""no""."\n'),
        ("a.csv", 'Run 4\n\npost;reference;output\nA;x;Yes, please.\nB;x;\n;;\nC;x;"Say ""no""."\n'),
        ("a.tsv", 'post\tresponse\tprediction\nA\tx\tYes, please.\nB\tx\t\nC\tx\tSay "no".\n'),
    ],
)
def test_no_header_id_or_quote_is_part_of_a_reply(tmp_path, name, text):
    assert texts(saved(tmp_path, name, text)) == REPLIES


def test_workbooks_and_parquet(tmp_path):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "a.parquet")
    workbook = openpyxl.Workbook()
    for text in ["response", *REPLIES]:
        workbook.active.append([text])
    workbook.save(tmp_path / "a.xlsx")
    assert texts(tmp_path / "a.parquet") == texts(tmp_path / "a.xlsx") == REPLIES


@pytest.mark.parametrize(
    "lines", [['"Hi," he said.', '"Bye"'], ["answer", "回复"], ["1", "2", "3"], ["a\tb", "c", "d"], ["Ok __eou__"] * 2]
)
def test_plain_lines_stay_as_they_are(tmp_path, lines):
    assert texts(saved(tmp_path, "a.txt", "\n".join(lines))) == [line.replace("\t", " ") for line in lines]


def test_columns_names_the_replies_only_where_no_usual_name_does(tmp_path):
    columns = {"post": "said", "response": "gold"}
    assert texts(saved(tmp_path, "a.csv", "said,gold\nA,B\n"), columns=columns) == ["B"]
    assert texts(saved(tmp_path, "b.csv", "said,gold,prediction\nA,B,C\n"), columns=columns) == ["C"]
    with pytest.raises(UserError, match="any of 'gold', 'output' could be the replies"):
        texts(saved(tmp_path, "c.csv", "said,gold,output\nA,B,C\n"), columns=columns)


def test_records_bring_their_posts_and_contexts(tmp_path):
    path = saved(tmp_path, "a.jsonl", '{"post": "Tea?", "context": ["Hi"], "response": "Yes."}')
    assert [(bag.post, bag.context) for bag in read_reply_file(path).posts.values()] == [("Tea?", ("Hi",))]
    with pytest.raises(UserError, match="is not in the references"):
        score(path, [{"post": "Coffee?", "responses": ["Yes."]}])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.tsv", "Yes.\t0.5\nNo.\t0.7\n", "unclear which cells"),
        ("a.tsv", "A?\tYes.\tSure.\nB?\tNo.\tNever.\n", "unclear which cells"),
        ("a.csv", "1,Yes, please.\n2,No.\n", "unclear which cells"),
        ("a.csv", "Yes, please.\nNo, thanks.\n", "unclear which cells"),
        ("a.tsv", "2\tYes.\n1\tNo.\n", "out of order"),
        ("a.csv", "post,response\nA,Yes, please.\n", "line 2: the row has more cells"),
        ("a.csv", "post,reference\nA,B\n", "found no replies"),
        ("a.jsonl", '{"post": "A", "reference": "B"}', "found no replies"),
        ("a.jsonl", '["A", "B"]\n["C", "D"]', "expected a text or an object"),
    ],
)
def test_a_file_whose_replies_are_unclear_is_refused(tmp_path, name, text, cause):
    with pytest.raises(UserError, match=cause):
        read_reply_file(saved(tmp_path, name, text))
