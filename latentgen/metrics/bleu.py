"""Corpus BLEU-1 to BLEU-4 from one pass: counts for each post, then sacrebleu's formula on their sums."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sacrebleu.metrics import BLEU

from latentgen.metrics.units import Words, ngrams

ORDERS = (1, 2, 3, 4)
BLEU_NAMES = tuple(f"bleu_{order}" for order in ORDERS)
_COLUMNS = 2 + 2 * len(ORDERS)


def bleu_counts(replies: Sequence[Words], references: Sequence[Sequence[Words]]) -> np.ndarray:
    """A row for each post: the reply's length, the closest reference's, matches by order, n-grams by order."""
    rows = [_post_counts(reply, bag) for reply, bag in zip(replies, references, strict=True)]
    return np.array(rows, dtype=float).reshape(-1, _COLUMNS)


def bleu_scores(sums: np.ndarray, sentence: bool = False) -> list[float]:
    """BLEU of each order, from the column sums of `bleu_counts`. A `sentence` is smoothed as in `sentence_bleu`."""
    length, closest, *counts = sums.astype(int).tolist()
    matches, totals = counts[: len(ORDERS)], counts[len(ORDERS) :]
    smoothing = "exp" if sentence else "none"
    scores = (
        BLEU.compute_bleu(
            matches[:order], totals[:order], length, closest, smoothing, effective_order=sentence, max_ngram_order=order
        ).score
        for order in ORDERS
    )
    return [min(score, 100.0) for score in scores]  # exp(log(100)) is a shade over 100


def _post_counts(reply: Words, references: Sequence[Words]) -> list[int]:
    # Searching the references as one string is quicker than listing their n-grams, and keeps nothing in memory.
    text = "\n".join([f" {' '.join(reference)} " for reference in references])
    matches = [0] * len(ORDERS)
    for order in ORDERS:
        found = [gram for gram in ngrams(reply, order) if f" {' '.join(gram)} " in text]
        if not found:
            break  # so no longer n-gram can match either
        matches[order - 1] = len(found) if len(set(found)) == len(found) else _clipped(found, references)
    length = len(reply)
    _, closest = min((abs(len(reference) - length), len(reference)) for reference in references)
    return [length, closest, *matches, *(max(0, length - order + 1) for order in ORDERS)]


def _clipped(found: list[Words], references: Sequence[Words]) -> int:
    """Count the matches, with a repeated n-gram clipped to the most times that one reference has it."""
    listed = [ngrams(reference, len(found[0])) for reference in references]
    return sum(
        1 if count == 1 else min(count, max(grams.count(gram) for grams in listed))
        for gram, count in Counter(found).items()
    )
