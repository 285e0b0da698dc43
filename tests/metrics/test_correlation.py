import numpy as np
import pytest
from scipy.stats import spearmanr

from latentgen.metrics.correlation import correlate, mean_correlation
from latentgen.metrics.significance import resampled_weights

RANDOM = np.random.default_rng(0)
RATINGS = RANDOM.integers(1, 6, 60).astype(float)
VALUES = (RATINGS + RANDOM.normal(scale=2, size=60)).round()


def width(correlation):
    return correlation.interval.high - correlation.interval.low


def test_the_figure_and_each_resample_are_scipys_with_ties():
    posts = np.arange(60) // 3
    found = correlate(VALUES, RATINGS, posts)
    drawn = np.repeat(np.arange(60), next(resampled_weights(20))[0].astype(int)[posts])
    assert found.spearman == pytest.approx(spearmanr(VALUES, RATINGS).statistic)
    assert found.draws[0] == pytest.approx(spearmanr(VALUES[drawn], RATINGS[drawn]).statistic)


def test_replies_without_a_value_are_left_out_and_equal_values_give_nothing():
    values = np.where(np.arange(60) < 20, np.nan, VALUES)
    assert correlate(values, RATINGS, np.arange(60)).spearman == pytest.approx(spearmanr(VALUES[20:], RATINGS[20:])[0])
    assert correlate(np.zeros(60), RATINGS, np.arange(60)) is None


def test_the_mean_of_four_sets_is_twice_as_sure():
    one = correlate(VALUES, RATINGS, np.arange(60))
    assert width(mean_correlation([one] * 4)) == pytest.approx(width(one) / 2, rel=0.15)
