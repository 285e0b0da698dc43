"""How far raters agree. Ratings have a row for each item and a column for each rater, with NaN for none."""

import numpy as np


def krippendorff_alpha(ratings: np.ndarray) -> float | None:
    """Krippendorff's alpha for ordinal ratings: 1 is full agreement, 0 is chance. None where it is undefined."""
    pairs = _coincidences(ratings)
    totals = pairs.sum(axis=0)
    ranks = totals.cumsum() - totals / 2
    distances = np.subtract.outer(ranks, ranks) ** 2
    by_chance = (np.outer(totals, totals) * distances).sum()
    return float(1 - (totals.sum() - 1) * (pairs * distances).sum() / by_chance) if by_chance else None


def exact_agreement(ratings: np.ndarray) -> float | None:
    """How often another rater gave an item the very same rating."""
    pairs = _coincidences(ratings)
    return float(pairs.trace() / pairs.sum()) if pairs.any() else None


def _coincidences(ratings: np.ndarray) -> np.ndarray:
    """How often each two values were given to one item, weighted so that every rating counts once."""
    values = np.unique(ratings[~np.isnan(ratings)])
    counts = (ratings[:, :, None] == values).sum(axis=1)
    counts = counts[counts.sum(axis=1) > 1]
    weighted = counts / (counts.sum(axis=1, keepdims=True) - 1)
    return weighted.T @ counts - np.diag(weighted.sum(axis=0))
