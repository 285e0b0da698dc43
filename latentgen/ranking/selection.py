"""Which drafts become candidates."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from latentgen.candidate import Draft
from latentgen.ranking.scorers import Pool
from latentgen.text.lexicon import without_punctuation

_COVERAGE = 50.0  # a further candidate's gain in coverage is a few hundredths, and should outweigh its score
_FLAW_COST = 0.2  # in coverage
_SAME_MEANING, _SAME_SHAPE = 3.0, 0.5  # what a twin of a chosen draft loses from its score
_ONLY_OTHER_MARKS = 100.0  # so that such a draft comes last
_CLOSE = 4  # a power, since any two replies to one post are somewhat alike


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


def by_difference(pool: Pool, scores: np.ndarray, flaws: np.ndarray, n: int) -> list[int]:
    """Each time the best draft, after a charge for being close to a chosen one in meaning or in shape."""
    texts, tags = [draft.reply.text for draft in pool.drafts], [draft.reply.tags or () for draft in pool.drafts]
    meaning = pool.similarity
    if pool.embed and n > 1:
        vectors = pool.embed(texts)
        meaning = np.maximum(meaning, np.einsum("ik,jk->ij", vectors, vectors))
    shape = process.cdist(tags, tags, scorer=Levenshtein.normalized_similarity) * all(tags)
    charges = pool.config.variety_weight * (_SAME_MEANING * meaning**_CLOSE + _SAME_SHAPE * shape**_CLOSE)
    scores = scores - _ONLY_OTHER_MARKS * _differs_only_in_marks(pool.drafts)
    chosen: list[int] = []
    available, charged = np.ones(len(texts), bool), np.zeros(len(texts))
    while len(chosen) < n and available.any():
        chosen.append(int(np.where(available, scores - charged, -np.inf).argmax()))
        available &= np.array(texts) != texts[chosen[-1]]
        charged = np.maximum(charged, charges[chosen[-1]])
    return chosen


def _differs_only_in_marks(drafts: Sequence[Draft]) -> np.ndarray:
    """Whether a likelier draft has the same words. To a reader they are one reply."""
    wordings = [without_punctuation(draft.reply.words) for draft in drafts]
    by_likelihood = sorted(zip(drafts, wordings, strict=True), key=lambda pair: pair[0].log_prob)
    likeliest = {wording: draft.reply.text for draft, wording in by_likelihood}
    return np.array([draft.reply.text != likeliest[wording] for draft, wording in zip(drafts, wordings, strict=True)])


SELECTIONS = {"coverage": by_coverage, "difference": by_difference}


def first_different(drafts: Sequence[Draft], n: int) -> list[Draft]:
    different: dict[str, Draft] = {}
    for draft in drafts:
        different.setdefault(draft.reply.text, draft)
    return list(different.values())[:n]
