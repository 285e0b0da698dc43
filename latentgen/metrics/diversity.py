"""Measures of repetition, within a reply and across replies."""

from collections import Counter
from collections.abc import Sequence

from latentgen.metrics.units import Words, ngrams

_TOP_SHARE_LIMIT = 0.05
_FEW_REPLIES = 0.2  # of the number of different replies that people gave to the same posts


def stutters(words: Sequence[str], size: int = 2) -> bool:
    """Whether an n-gram of that size occurs twice."""
    runs = ngrams(words, size)
    return len(set(runs)) < len(runs)


def distinct(replies: Sequence[Words], order: int) -> float:
    """Distinct-n: the number of different n-grams over the number of all n-grams."""
    counts = Counter(gram for reply in replies for gram in ngrams(reply, order))
    return len(counts) / counts.total() if counts else 0.0


def top_share(replies: Sequence[Words]) -> float:
    """The share of posts that get the commonest reply."""
    return max(Counter(replies).values()) / len(replies)


def collapsed(replies: Sequence[Words], references: Sequence[Sequence[Words]]) -> bool:
    """Detect mode collapse: one reply, or a handful, answer far more of the posts than they do among people."""
    counts, posts = Counter(replies), len(replies)
    commonest = max(counts.values())
    # Among a few posts, two or three equal replies are over any limit on their share, and still mean nothing.
    if commonest < min(5, max(3, posts / 2)):
        return False
    if not all(references):
        return commonest / posts > _TOP_SHARE_LIMIT or len(counts) < _FEW_REPLIES * posts
    usual = _expected_top_share(references)
    limit = max(_TOP_SHARE_LIMIT, min(2 * usual, (1 + usual) / 2))
    return commonest / posts > limit or len(counts) < _FEW_REPLIES * len({bag[0] for bag in references})


def _expected_top_share(references: Sequence[Sequence[Words]]) -> float:
    """The commonest reply's share when each post gets one of its own references at random."""
    shares: dict[Words, float] = {}
    for bag in references:
        for reference in bag:
            shares[reference] = shares.get(reference, 0.0) + 1 / len(bag)
    return max(shares.values()) / len(references)
