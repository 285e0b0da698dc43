"""What one system did on each post. Sums of these rows give its scores, which makes resampling cheap."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from latentgen.metrics.bleu import BLEU_NAMES, bleu_scores
from latentgen.metrics.diversity import distinct, top_share
from latentgen.metrics.units import Words


@dataclass
class Tally:
    replies: list[Words]  # the best reply to each post
    bleu_counts: np.ndarray
    means: dict[str, np.ndarray] = field(default_factory=dict)  # a value for each post; NaN where none applies

    def matrix(self) -> np.ndarray:
        """A row for each post: BLEU's counts, then each mean's value and whether it applies."""
        pairs = [column for values in self.means.values() for column in (np.nan_to_num(values), ~np.isnan(values))]
        return np.column_stack([self.bleu_counts, *pairs])

    def scores_from(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        """BLEU and the means for each row of `sums`, a sum of rows of `matrix`."""
        width = self.bleu_counts.shape[1]
        bleu = np.array([bleu_scores(row) for row in sums[:, :width]])
        with np.errstate(invalid="ignore"):  # a resample may hold no post that the measure applies to
            means = sums[:, width::2] / sums[:, width + 1 :: 2]
        return dict(zip([*BLEU_NAMES, *self.means], [*bleu.T, *means.T], strict=True))

    def by_post(self, measure: str) -> np.ndarray:
        """A row for each post, with all that the post adds to the measure."""
        return self.bleu_counts if measure in BLEU_NAMES else self.means[measure][:, None]

    @cached_property
    def scores(self) -> dict[str, float]:
        summed = self.scores_from(self.matrix().sum(axis=0, keepdims=True))
        # Rounding clears the dust of summation, as in a lift of -1e-17; adding 0.0 clears the sign of -0.0.
        return {name: round(float(values[0]), 12) + 0.0 for name, values in summed.items()} | {
            "distinct_1": distinct(self.replies, 1),
            "distinct_2": distinct(self.replies, 2),
            "top_share": top_share(self.replies),
        }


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
