import json
from statistics import fmean, stdev

import numpy as np
import pytest

from latentgen import UserError, judging, score
from latentgen.corpus.bags import Bag
from latentgen.judging import bertscore
from latentgen.metrics.judge import JudgeUnavailableError
from latentgen.reports.terminal import print_scorecard
from tests import fake_judge


@pytest.fixture(autouse=True)
def judge(monkeypatch):
    return fake_judge.install(monkeypatch)


def many_bags(posts):
    return [Bag(f"thing{n} today ?", (f"i do like kind{n} a lot .",)) for n in range(posts)]


def replies(posts, right):
    """Fluent replies, of which those to the posts numbered in `right` make sense."""
    return [f"we like kind{n if n in right else n + 1} ." for n in range(posts)]


def by_name(card):
    return {row["system"]: row for row in card.rows}


def unavailable(*_):
    raise JudgeUnavailableError("It could not be fetched.")


def test_systems_and_controls_are_judged_in_one_call_with_each_reply_once(judge, bags, good_replies):
    rows = by_name(score({"good": good_replies, "twin": good_replies}, bags))
    ((asked, texts),) = judge.calls
    assert [bag.post for bag in asked] == [bag.post for bag in bags]
    assert all(len(group) == len(set(group)) == 5 for group in texts)
    assert [rows[name]["sense"] for name in ("good", "twin", "parrot", "human")] == [1, 1, 0, 1]
    assert rows["shuffled"]["fluency"] < 0.5
    assert "|judge:fake|judged:40|bertscore:same-words|" in rows["good"]["signature"]


def test_word_overlap_cannot_tell_the_shuffled_control_from_people(bags, good_replies):
    rows = by_name(score(good_replies, bags))
    assert rows["shuffled"]["max_f1"] == rows["human"]["max_f1"] < 1
    assert rows["shuffled"]["bertscore"] == rows["human"]["bertscore"] == 0  # neither is matched with its own source
    assert rows == by_name(score(good_replies, bags))


def test_people_are_judged_and_compared_even_with_one_reference_a_post():
    human = by_name(score(replies(40, range(20)), many_bags(40)))["human"]
    assert (human["sense"], set(human["p_values"])) == (1, {"sense", "fluency"})
    assert human["p_values"]["sense"] < 0.01
    assert not {"bleu", "chrf", "max_f1", "lift", "bertscore"} & set(human)


def test_a_large_set_is_judged_on_one_sample_with_intervals_as_wide_as_that_sample(judge):
    card = score({"a": replies(800, range(0, 800, 2)), "b": replies(800, range(0, 800, 4))}, many_bags(800))
    sampled = ~np.isnan(card.systems[0].per_post("sense"))
    assert sampled.sum() == len(judge.calls[0][0]) == 200
    assert all((~np.isnan(entry.per_post("fluency")) == sampled).all() for entry in card.entries)
    assert (~np.isnan(card.systems[1].per_post("bertscore")) == sampled).all()
    assert "200 of the 800 posts" in " ".join(card.notes)

    a, b = (system.per_post("sense")[sampled] for system in card.systems)
    for values, (low, high) in [
        (a, card.rows[0]["intervals"]["sense"]),
        (b - a, card.rows[1]["difference_intervals"]["sense"]),
    ]:
        assert (low + high) / 2 == pytest.approx(fmean(values), abs=0.01)
        assert (high - low) / 2 == pytest.approx(1.96 * stdev(values) / 200**0.5, rel=0.12)


def test_per_post_judges_every_reply(tmp_path):
    score(replies(250, range(100)), many_bags(250), per_post=tmp_path / "each.jsonl")
    lines = (tmp_path / "each.jsonl").read_text().splitlines()
    assert [json.loads(line)["sense"] for line in lines] == [1] * 100 + [0] * 150


@pytest.mark.parametrize(
    ("right", "opening"),
    [
        ({"a": 30}, "a scores 0.75 on sense (95% interval"),
        ({"a": 20, "b": 36}, "b is better on sense, with 0.90 against 0.50 for a (difference 0.40, 95% interval"),
        ({"a": 30, "b": 32}, "No system is clearly better on sense: b scores 0.80 against 0.75 for a"),
        ({"a": 10, "b": 38, "c": 20}, "b is best on sense, with 0.95 against 0.50 for c"),
        ({"a": 10, "b": 38, "c": 36}, "No system is clearly best on sense: b scores 0.95 against 0.90 for c"),
    ],
)
def test_the_verdict_names_a_winner_only_if_it_beats_every_other(right, opening):
    card = score({name: replies(40, range(count)) for name, count in right.items()}, many_bags(40))
    assert card.verdict.startswith(opening)


@pytest.mark.parametrize(
    ("agreement", "label", "opening", "remark"),
    [
        (0.26, "sense (agreement 0.26)", "No system is named better", "Spearman 0.26"),
        (None, "sense (agreement not measured)", "b is better", "agreement with people was not measured"),
    ],
)
def test_a_doubtful_judge_is_said_to_be(judge, capsys, agreement, label, opening, remark):
    judge.agreement = agreement
    card = score({"a": replies(40, ()), "b": replies(40, range(40))}, many_bags(40))
    print_scorecard(card)
    assert label in capsys.readouterr().out
    assert card.verdict.startswith(opening)
    assert remark in card.verdict
    assert card.rows[0]["judge_agreement"] == agreement


@pytest.mark.parametrize("with_references", [True, False])
def test_nonsense_and_broken_replies_draw_warnings(bags, good_replies, with_references):
    systems = {"good": good_replies, "off": replies(40, range(10)), "broken": [r.rstrip(".") for r in good_replies]}
    card = score(systems, bags if with_references else None, posts=[bag.post for bag in bags])
    found = [warning.partition(":")[0] for warning in card.warnings if "sense" in warning or "fluent" in warning]
    assert found == ["off makes little sense", "broken makes little sense", "broken is not fluent"]


def test_without_posts_there_is_only_fluency():
    card = score({"a": ["Yes.", "no"], "b": ["Yes.", "No."]})
    assert [(row["fluency"], "sense" in row) for row in card.rows] == [(0.5, False), (1, False)]
    assert card.verdict.startswith("Sense was not measured, because the posts are not known")


def test_a_post_that_recurs_is_judged_once_and_resampled_whole(judge):
    posts = [f"thing{n // 20} ?" for n in range(80)]
    card = score([f"kind{n // 20 if n < 40 else 9} {'x' * n} ." for n in range(80)], posts=posts)
    assert len(judge.calls[0][0]) == 4
    assert (card.rows[0]["sense"], card.rows[0]["intervals"]["sense"]) == (0.5, [0, 1])


def test_without_a_judge_no_system_is_named_better(judge, monkeypatch, caplog, bags, good_replies):
    systems = {"a": replies(40, ()), "b": good_replies}
    cards = [score(systems, bags, no_judge=True)]
    assert not judge.loads
    monkeypatch.setattr(judging, "load_judge", unavailable)
    cards.append(score(systems, bags))
    assert "could not be fetched" in caplog.text
    for card in cards:
        assert card.verdict.startswith("Sense was not measured")
        assert card.verdict.endswith("no system is named better overall.")
        assert not {"sense", "fluency", "bertscore"} & set(card.rows[0])
        assert "|judge:none|" in card.rows[0]["signature"]


def test_a_named_judge_is_used_or_else_is_an_error(judge, monkeypatch):
    score(["Yes."], judge="mine", device="cpu")
    assert judge.loads == [("en", "mine", "cpu")]
    with pytest.raises(UserError, match="not both"):
        score(["Yes."], judge="mine", no_judge=True)
    monkeypatch.setattr(judging, "load_judge", unavailable)
    with pytest.raises(UserError, match="could not be fetched"):
        score(["Yes."], judge="mine")


def test_sense_is_given_even_if_bertscore_cannot_be(monkeypatch, caplog):
    monkeypatch.setattr(bertscore, "load_bertscore", unavailable)
    row = score(["Yes."], ["Yes."], posts=["Tea?"]).rows[0]
    assert (row["sense"], "bertscore" in row) == (1, False)
    assert "without BERTScore" in caplog.text
