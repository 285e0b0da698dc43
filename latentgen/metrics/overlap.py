"""Measures of the words that two texts share."""

from collections.abc import Iterable, Sequence
from collections.abc import Set as AbstractSet
from itertools import combinations
from statistics import fmean

import numpy as np

LIFT_DRAWS = 10
_LIFT_SEED = 0


def f1(a: AbstractSet[str], b: AbstractSet[str]) -> float:
    return 2 * len(a & b) / (len(a) + len(b)) if a and b else 0.0


def max_f1(reply: AbstractSet[str], references: Iterable[AbstractSet[str]]) -> float:
    """F1 against the reference that matches best."""
    return max([f1(reply, reference) for reference in references], default=0.0)


def echo(reply: Sequence[str], post: AbstractSet[str]) -> float:
    """The share of the reply's words that are in the post."""
    return sum(word in post for word in reply) / len(reply) if reply else 0.0


def coverage(candidates: Sequence[AbstractSet[str]], references: Iterable[AbstractSet[str]]) -> float:
    """The mean, over references, of the best F1 among the candidates."""
    return fmean(max_f1(reference, candidates) for reference in references)


def self_f1(candidates: Sequence[AbstractSet[str]]) -> float:
    """The mean F1 between two or more candidates."""
    return fmean(f1(a, b) for a, b in combinations(candidates, 2))


def draw_other_posts(posts: int) -> list[list[int]]:
    """For each post, draw the other posts whose references give its reply's chance score.

    They are its successors in one shuffled ring. Every bag is thus drawn equally often, so a system that always
    gives the same reply has a lift of exactly 0.
    """
    ring = np.random.default_rng(_LIFT_SEED).permutation(posts)
    steps = np.arange(1, min(LIFT_DRAWS + 1, posts))
    return ring[(np.argsort(ring)[:, None] + steps) % posts].tolist()
