"""Spearman's correlation of a measure with ratings, with an interval from resampling the posts."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from latentgen.metrics.significance import SEED, Interval, percentile_interval, resampled_weights


class Correlation(NamedTuple):
    spearman: float
    draws: np.ndarray  # the same on each resample

    @property
    def interval(self) -> Interval:
        return percentile_interval(self.draws)


def correlate(values: np.ndarray, ratings: np.ndarray, posts: np.ndarray) -> Correlation | None:
    """Return Spearman's correlation over the values that are not NaN, or None if either side is constant.

    Replies with the same number in `posts` are drawn together.
    """
    known = ~np.isnan(values)
    # Rounding keeps floating-point error from breaking ties.
    sides = [np.unique(side[known].round(12), return_inverse=True)[1] for side in (values, ratings)]
    if not all(side.any() for side in sides):
        return None
    distinct, posts = np.unique(posts[known], return_inverse=True)
    draws = [_spearman(sides, weights[:, posts]) for weights in resampled_weights(len(distinct))]
    return Correlation(float(_spearman(sides, np.ones((1, len(posts))))[0]), np.concatenate(draws))


def mean_correlation(correlations: Sequence[Correlation]) -> Correlation:
    """The mean over independent sets. Their resamples are paired at random, since all came from one seed."""
    random = np.random.default_rng(SEED)
    draws = np.mean([random.permutation(each.draws) for each in correlations], axis=0)
    return Correlation(fmean(each.spearman for each in correlations), draws)


def _spearman(sides: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Return Spearman's correlation for each row of `weights`, which says how often each reply counts."""
    a, b = (centred_ranks(levels, weights) for levels in sides)
    with np.errstate(invalid="ignore"):  # a resample may hold one value only
        return (weights * a * b).sum(axis=1) / np.sqrt((weights * a**2).sum(axis=1) * (weights * b**2).sum(axis=1))


def centred_ranks(levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each reply's rank less the mean rank. `levels` numbers the distinct values in order, and ties share a rank."""
    counts = np.array([np.bincount(levels, row) for row in weights])
    return (counts.cumsum(axis=1) - counts / 2 - counts.sum(axis=1, keepdims=True) / 2)[:, levels]
