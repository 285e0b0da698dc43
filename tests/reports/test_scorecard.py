import json

import pytest

from latentgen import Candidate, score
from latentgen.corpus.bags import Bag
from latentgen.reports.controls import retrieved_replies
from latentgen.reports.terminal import print_scorecard


@pytest.fixture(scope="module")
def card(bags, good_replies):
    systems = {
        "good": good_replies,
        "same": ["Not for me."] * len(bags),
        "copy": [bag.post for bag in bags],
        "some-copies": [bag.post for bag in bags[:12]] + good_replies[12:],
        "shifted": good_replies[1:] + good_replies[:1],
        "weak": good_replies[:15] + [f"other{n}" for n in range(25)],
        "stammer": [f"{reply} {reply}" for reply in good_replies],
        "gaps": ["", *good_replies[1:]],
    }
    return score(systems, bags, train=[Bag(f"so {bag.post}", bag.responses) for bag in bags[:30]])


@pytest.mark.parametrize(
    ("system", "faults"),
    [
        ("good", []),
        ("same", ["has collapsed", "ignores the post"]),
        ("copy", ["repeats the post", "ignores the post"]),
        ("some-copies", ["repeats the post"]),
        ("shifted", ["ignores the post"]),
        ("weak", ["follows the post less"]),
        (
            "stammer",
            [
                "stutters",
            ],
        ),
        ("gaps", ["gave an empty reply to 1 of 40"]),
    ],
)
def test_a_system_is_told_its_own_faults(card, system, faults):
    warnings = [warning for warning in card.warnings if warning.startswith(f"{system} ")]
    assert len(warnings) == len(faults)
    assert all(warning.startswith(f"{system} {fault}") for warning, fault in zip(warnings, faults, strict=True))


def test_a_system_is_not_blamed_for_a_test_set_on_which_people_have_no_lift():
    bags = [Bag(f"post{n}", (f"first{n}", f"second{n}")) for n in range(40)]
    (warning,) = score([f"third{n}" for n in range(40)], bags).warnings
    assert "may ignore the post" in warning


def test_rows_are_systems_then_controls_with_the_promised_keys(card):
    rows = json.loads(json.dumps(card.rows, allow_nan=False))
    assert [row["system"] for row in rows if row["control"]] == ["constant", "parrot", "retrieval", "shuffled", "human"]
    for row in rows:
        assert {"max_f1", "lift", "echo", "top_share", "stutter", "signature"} < set(row)
        assert (len(row["bleu"]), len(row["distinct"])) == (4, 2)
        assert ("p_values" in row) == (row["system"] not in ("good", "shuffled", "human"))
        low, high = row["intervals"]["max_f1"]
        assert low - 1e-9 <= row["max_f1"] <= high + 1e-9
    assert set(rows[1]["p_values"]) == {"bleu", "chrf", "rouge_l", "max_f1", "lift", "echo", "stutter"}


def test_controls_are_scored_like_any_system(card, bags):
    rows = {row["system"]: row for row in card.rows}
    human = score([bag.responses[0] for bag in bags], [Bag(bag.post, bag.responses[1:]) for bag in bags]).rows[0]
    for measure in ("bleu", "max_f1", "lift", "echo", "distinct"):
        assert rows["parrot"][measure] == rows["copy"][measure]
        assert rows["human"][measure] == human[measure]
    assert (rows["constant"]["lift"], rows["constant"]["top_share"]) == (0, 1)


def test_retrieval_answers_with_the_nearest_training_posts_reply():
    training = [Bag("the weather is cold", ("coat",)), Bag("the cat is ill", ("vet",)), Bag("今天下雨了", ("带伞",))]
    assert retrieved_replies(["My CAT!", "又下雨", "cold weather"], training) == ["vet", "带伞", "coat"]


def test_test_posts_in_the_training_data_are_reported_and_not_retrieved(bags, good_replies):
    card = score(good_replies, bags, train=[*bags[:7], Bag("unrelated", ("nothing",))])
    assert card.warnings[-1].startswith("7 of the 40 test posts are in the training data")
    assert {row["system"]: row["max_f1"] for row in card.rows}["retrieval"] == 0


def test_what_needs_posts_or_second_references_is_left_out_and_said_to_be():
    card = score(["a b"], ["a b c"])
    assert [row["system"] for row in card.rows] == ["system", "constant"]
    assert "echo" not in card.rows[0]
    assert card.rows[0]["lift"] is None
    assert "posts are not known" in " ".join(card.notes)
    assert "no human control" in " ".join(card.notes)


def test_unsegmented_chinese_under_unit_given_is_warned_of():
    assert "no spaces" in score(["今天很热"], ["今天真热"], unit="given").warnings[-1]


def test_the_table_fits_80_columns_with_every_digit_and_the_users_text(bags, good_replies, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    perfect = [Candidate(bag.responses[0], ["NN"], "a sentence") for bag in bags]
    card = score({"很长的名字" * 12: good_replies, "[/b]:smile:\x1b[2J": perfect}, bags)
    print_scorecard(card)
    printed = capsys.readouterr().out
    assert all(len(line) <= 80 for line in printed.splitlines() if not line.startswith(("Signature", "Warning")))
    assert all(f"{bleu:.2f} ±" in printed for row in card.rows for bleu in row["bleu"])
    assert "[/b]:smile:" in printed
    assert card.rows[0]["signature"] in printed
    assert not {"…", "\x1b"} & set(printed)


def test_json_keeps_warnings_off_standard_output(card, capsys):
    print_scorecard(card, as_json=True)
    printed = capsys.readouterr()
    assert [json.loads(line) for line in printed.out.splitlines()] == card.rows
    assert all(warning in printed.err for warning in card.warnings)
