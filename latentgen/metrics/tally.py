"""One system's sufficient statistics for each post. Their sums give its scores, which makes resampling cheap."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from latentgen.metrics.bleu import BLEU_NAMES, bleu_scores
from latentgen.metrics.chrf import chrf_scores
from latentgen.metrics.diversity import distinct, top_share
from latentgen.metrics.units import Words


@dataclass
class Tally:
    replies: list[Words]  # the best reply to each post
    # For `bleu` and `chrf`, a row for each post. It is all zeros where the post has no reference.
    counts: dict[str, np.ndarray] = field(default_factory=dict)
    means: dict[str, np.ndarray] = field(default_factory=dict)  # a value for each post; NaN where none applies

    def add_means(self, means: Mapping[str, Any]) -> None:
        """Add the measures that apply to at least one post."""
        arrays = {name: np.asarray(values, dtype=float) for name, values in means.items()}
        self.means |= {name: values for name, values in arrays.items() if not np.isnan(values).all()}

    def matrix(self) -> np.ndarray:
        """A row for each post: the counts, then each mean's value and whether it applies."""
        pairs = [column for values in self.means.values() for column in (np.nan_to_num(values), ~np.isnan(values))]
        return np.column_stack([*self.counts.values(), *pairs])

    def scores_from(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        """The measures for each row of `sums`, a sum of rows of `matrix`."""
        scores: dict[str, np.ndarray] = {}
        for family, counts in self.counts.items():
            summed, sums = np.hsplit(sums, [counts.shape[1]])
            scores |= _from_counts(family, summed)
        with np.errstate(invalid="ignore"):  # a resample may hold no post that the measure applies to
            means = sums[:, ::2] / sums[:, 1::2]
        return scores | dict(zip(self.means, means.T, strict=True))

    def by_post(self, measure: str) -> np.ndarray:
        """Return each post's statistics for the measure, a row for each."""
        family = "bleu" if measure in BLEU_NAMES else measure
        return self.counts[family] if family in self.counts else self.means[measure][:, None]

    @cached_property
    def reply_scores(self) -> dict[str, np.ndarray]:
        """Each measure of a single reply, for each post. BLEU and chrF are sacrebleu's sentence-level ones."""
        scores: dict[str, np.ndarray] = {}
        for family, counts in self.counts.items():
            scores |= _from_counts(family, counts, sentence=True)
        return scores | self.means

    @cached_property
    def scores(self) -> dict[str, float]:
        summed = self.scores_from(self.matrix().sum(axis=0, keepdims=True))
        # Rounding clears floating-point error, as in a lift of -1e-17; adding 0.0 clears the sign of -0.0.
        return {name: round(float(values[0]), 12) + 0.0 for name, values in summed.items()} | {
            "distinct_1": distinct(self.replies, 1),
            "distinct_2": distinct(self.replies, 2),
            "top_share": top_share(self.replies),
        }


def _from_counts(family: str, counts: np.ndarray, sentence: bool = False) -> dict[str, np.ndarray]:
    if family == "bleu":
        scores = dict(zip(BLEU_NAMES, np.array([bleu_scores(row, sentence) for row in counts]).T, strict=True))
    else:
        scores = {family: chrf_scores(counts)}
    return {name: np.where(counts.any(axis=1), values, np.nan) for name, values in scores.items()}


def nest_orders(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The JSON form of a mapping from measures: `bleu_1` to `bleu_4` become the list `bleu`, and so on."""
    nested: dict[str, Any] = {}
    for name, value in flat.items():
        family, _, order = name.rpartition("_")
        if order.isdigit():
            nested.setdefault(family, []).append(value)
        else:
            nested[name] = value
    return nested
