"""Confidence intervals and paired tests, by resampling posts."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from latentgen.metrics.tally import Tally

RESAMPLES = 1000
SEED = 12345
SIGNIFICANCE = 0.05
_BLOCK = 20  # resamples held in memory at once
_ROUNDING = 1e-9


class Interval(NamedTuple):
    low: float
    high: float


class Comparison(NamedTuple):
    difference: float
    interval: Interval
    p_value: float

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE


class Resampled(NamedTuple):
    """A system's scores on the posts as they are, and on each resample of them."""

    tally: Tally
    draws: dict[str, np.ndarray]
    posts: np.ndarray | None = None  # the number of each reply's post, where a post may have several

    def intervals(self) -> dict[str, Interval]:
        return {measure: percentile_interval(draws) for measure, draws in self.draws.items()}

    def compare(self, baseline: "Resampled", measures: Iterable[str] | None = None) -> dict[str, Comparison]:
        """Test this system minus the baseline on each of the measures that both have; by default, all."""
        comparisons = {}
        for measure in self.draws if measures is None else measures:
            if measure in self.draws and measure in baseline.draws:
                comparisons[measure] = paired_test(
                    self.tally.scores[measure] - baseline.tally.scores[measure],
                    self.draws[measure] - baseline.draws[measure],
                    count_unequal(self.tally.by_post(measure), baseline.tally.by_post(measure), self.posts),
                )
        return comparisons


def bootstrap(tallies: Sequence[Tally], posts: np.ndarray | None = None) -> list[Resampled]:
    """Score systems that answered the same posts on the same resamples of those posts.

    Replies with the same number in `posts` are drawn together. A measure that was taken on a sample is averaged over
    the sampled posts of each resample, so its interval is as wide as that sample warrants.
    """
    sums = resampled_sums([_summed_by_post(tally.matrix(), posts) for tally in tallies])
    return [Resampled(tally, tally.scores_from(summed), posts) for tally, summed in zip(tallies, sums, strict=True)]


def _summed_by_post(matrix: np.ndarray, posts: np.ndarray | None) -> np.ndarray:
    return matrix if posts is None else np.column_stack([np.bincount(posts, column) for column in matrix.T])


def resampled_weights(rows: int) -> Iterator[np.ndarray]:
    """Yield blocks of bootstrap resamples, each as the number of times that it drew every row."""
    random = np.random.default_rng(SEED)
    for _ in range(RESAMPLES // _BLOCK):
        weights = np.empty((_BLOCK, rows))
        for resample in weights:
            resample[:] = np.bincount(random.integers(rows, size=rows), minlength=rows)
        yield weights


def resampled_sums(matrices: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each matrix's column sums for every resample of the rows, with the same rows drawn for all."""
    blocks = [[weights @ matrix for matrix in matrices] for weights in resampled_weights(len(matrices[0]))]
    return [np.concatenate(sums) for sums in zip(*blocks, strict=True)]


def percentile_interval(draws: np.ndarray) -> Interval:
    return Interval(*np.nanquantile(draws, [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2]).tolist())


def count_unequal(a: np.ndarray, b: np.ndarray, posts: np.ndarray | None = None) -> int:
    """The number of posts on which the matrices differ. By default each row is a post."""
    unequal = (~np.isclose(a, b, rtol=0, atol=_ROUNDING, equal_nan=True)).any(axis=1)
    return int(unequal.sum()) if posts is None else len(np.unique(posts[unequal]))


def paired_test(difference: float, draws: np.ndarray, unequal_posts: int) -> Comparison:
    """Run a two-sided paired bootstrap test of an observed difference, given its value on each resample."""
    draws = draws[~np.isnan(draws)]
    strays = np.abs(draws - difference) * _small_sample_correction(max(2, unequal_posts))
    as_far = int((strays >= abs(difference) - _ROUNDING).sum())
    # If the systems differ on only k posts, the p-value cannot be below a sign test's on k trials.
    floor = min(1.0, 2.0 ** (1 - unequal_posts))
    return Comparison(difference, percentile_interval(draws), max(floor, (as_far + 1) / (len(draws) + 1)))


def _small_sample_correction(posts: int) -> float:
    """Return the factor that widens a normal interval to Student's, since resamples of a few posts vary too little."""
    from scipy.special import ndtri, stdtrit

    level = 1 - SIGNIFICANCE / 2
    return float((posts / (posts - 1)) ** 0.5 * stdtrit(posts - 1, level) / ndtri(level))
