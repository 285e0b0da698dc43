"""Batches as a pure function of the seed and the epoch, so that a resumed run needs only a cursor."""

from collections.abc import Sequence

import numpy as np


def plan_batches(sizes: Sequence[int] | np.ndarray, budget: int, seed: Sequence[int]) -> list[np.ndarray]:
    """Shuffle the examples' indices, and cut them into batches whose sizes add up to about `budget`.

    Batches are not sorted by length. The model packs its sequences, so sorting would save little and bias each step.
    """
    order = np.random.default_rng(seed).permutation(len(sizes))
    ends = np.cumsum(np.asarray(sizes)[order])
    count = max(1, round(ends[-1] / budget))  # equal shares, so that the last batch is no stub
    batch_of = (ends - 1) * count // ends[-1]
    return np.split(order, np.flatnonzero(np.diff(batch_of)) + 1)
