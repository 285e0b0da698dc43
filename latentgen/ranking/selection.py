"""Which drafts become candidates."""

from collections.abc import Sequence

import numpy as np

from latentgen.candidate import Draft
from latentgen.ranking.scorers import Pool
from latentgen.text.lexicon import without_punctuation

_COVERAGE = 50.0  # a further candidate's gain in coverage is a few hundredths, and should outweigh its score
_FLAW_COST = 0.2  # in coverage


def by_coverage(pool: Pool, scores: np.ndarray, flaws: np.ndarray, n: int) -> list[int]:
    """The best draft, then each time the one that most raises coverage, with the drafts standing in for references."""
    texts = np.array([draft.reply.text for draft in pool.drafts])
    wordings = np.array([without_punctuation(draft.reply.words) for draft in pool.drafts])
    chosen, flaws, weight = [int(scores.argmax())], flaws.copy(), _COVERAGE * pool.config.variety_weight
    available, covered = np.ones(len(texts), bool), np.zeros(len(texts))
    while len(chosen) < n:
        available &= texts != texts[chosen[-1]]
        if not available.any():
            break
        flaws += wordings == wordings[chosen[-1]]  # to a reader, drafts that differ only in their marks are one reply
        covered = np.maximum(covered, pool.similarity[chosen[-1]])
        gains = (pool.similarity - covered).clip(min=0).mean(1)
        chosen.append(int(np.where(available, scores + weight * (gains - _FLAW_COST * flaws), -np.inf).argmax()))
    return chosen


def first_different(drafts: Sequence[Draft], n: int) -> list[Draft]:
    different: dict[str, Draft] = {}
    for draft in drafts:
        different.setdefault(draft.reply.text, draft)
    return list(different.values())[:n]
