import numpy as np
import pytest

from latentgen.metrics.measures import References
from latentgen.metrics.significance import bootstrap, paired_test, percentile_interval, resampled_sums

REFERENCE = ("a", "b", "c", "d", "e")
WRONG = ("v", "w", "x", "y", "z")


def resample(*systems):
    posts = len(systems[0])
    references = References([("a",)] * posts, [[REFERENCE]] * posts)
    return bootstrap([references.tally([[reply] for reply in replies]) for replies in systems])


def noise(columns):
    return np.random.default_rng(1).normal(size=(200, columns))


def test_identical_systems_do_not_differ():
    replies = [REFERENCE, WRONG, REFERENCE[:3]] * 20
    first, second = resample(replies, list(replies))
    assert set(second.compare(first).values()) == {(0, (0, 0), 1)}


def test_pairing_finds_a_steady_gain_that_overlapping_intervals_hide():
    replies = [REFERENCE, WRONG] * 100
    worse, better = resample(replies, [REFERENCE] * 20 + replies[20:])
    for measure in ("max_f1", "bleu_1", "bleu_4"):
        gain, loss = better.compare(worse)[measure], worse.compare(better)[measure]
        assert better.intervals()[measure].low < worse.intervals()[measure].high
        assert gain.significant
        assert 0 < gain.interval.low < gain.difference < gain.interval.high
        assert (loss.difference, loss.p_value) == (-gain.difference, gain.p_value)


@pytest.mark.parametrize("posts", [1, 3, 5])
def test_a_handful_of_posts_proves_nothing(posts):
    worse, better = resample([WRONG] * posts, [REFERENCE] * posts)
    assert not any(test.significant for test in better.compare(worse).values())


@pytest.mark.parametrize("posts", [8, 200])
def test_equally_good_systems_differ_one_time_in_twenty(posts):
    gaps = noise(1000)[:posts]
    draws = resampled_sums([gaps])[0] / len(gaps)
    tests = [paired_test(gap.mean(), drawn, len(gap)) for gap, drawn in zip(gaps.T, draws.T, strict=True)]
    assert 0.03 < np.mean([test.significant for test in tests]) < 0.075


def test_an_interval_has_the_width_that_theory_gives():
    values = noise(1)
    low, high = percentile_interval(resampled_sums([values])[0] / len(values))
    assert high - low == pytest.approx(2 * 1.96 * values.std() / len(values) ** 0.5, rel=0.1)


def test_a_p_value_is_never_smaller_than_the_resamples_can_show_and_empty_ones_do_not_count():
    assert paired_test(1.0, np.ones(99), 200).p_value == 1 / 100
    assert paired_test(1.0, np.array([1.0] * 9 + [np.nan] * 90), 200).p_value == 1 / 10


def test_many_replies_to_two_posts_prove_nothing():
    worse, better = (system.tally for system in resample([WRONG] * 40, [REFERENCE] * 40))
    worse, better = bootstrap([worse, better], posts=np.arange(40) % 2)
    assert better.compare(worse)["max_f1"].p_value == 0.5
