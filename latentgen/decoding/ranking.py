"""From a post's many drafts to a few candidates that are sound, likely and unlike each other."""

import math
from collections.abc import Sequence
from collections.abc import Set as AbstractSet
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from latentgen.candidate import Candidate, Latent
from latentgen.config import DecodingConfig
from latentgen.metrics.diversity import stutters
from latentgen.metrics.faithfulness import pos_edit_distance
from latentgen.metrics.overlap import echo
from latentgen.text.lexicon import Lexicon, gist

_PAIRED_MARKS = list(zip("(（[【〔《“「『", ")）]】〕》”」』", strict=True))
_PAIR_CONSENSUS = 0.5  # the weight of agreement on word pairs, against that on words
_COVERAGE = 50.0  # a further candidate's gain in coverage is a few hundredths, and should outweigh its score
_FAR_BEHIND = 3.0  # nats
_DRAWBACK = 0.2  # the coverage that a flaw costs


class Reply(NamedTuple):
    text: str
    words: list[str]  # found afresh in the text, as the measures find them
    tags: list[str] | None


class Draft(NamedTuple):
    reply: Reply
    log_prob: float
    pattern: Latent | None
    latent_log_prob: float
    sentence: str | None = None
    sketch: bool = False
    behind: float = 0.0  # in log-probability, the best reply of its beam

    def candidate(self, score: float = 0.0) -> Candidate:
        tags = self.reply.tags if self.sketch else self.pattern
        return Candidate(self.reply.text, list(tags) if tags else None, self.sentence, round(score, 4), self.sketch)


def rank(
    drafts: Sequence[Draft],
    post: AbstractSet[str],
    context: AbstractSet[str],
    lexicon: Lexicon,
    n: int,
    config: DecodingConfig,
) -> list[Candidate]:
    """Up to `n` different candidates, best first. `post` and `context` hold the words that the drafts could copy."""
    if not drafts:
        return []
    word_sets = [set(draft.reply.words) for draft in drafts]
    likeness = _likeness(word_sets)
    consensus = likeness + _PAIR_CONSENSUS * _likeness([set(pairwise(draft.reply.words)) for draft in drafts])
    flaws = np.array(
        [
            _flaws(draft, lexicon.knows(own - post - context), config.no_repeat)
            for draft, own in zip(drafts, word_sets, strict=True)
        ]
    )
    scores = np.array([_merit(draft, post, lexicon, config) for draft in drafts])
    scores += config.consensus_weight * consensus.mean(1) - flaws
    chosen = _cover([draft.reply for draft in drafts], scores, flaws, likeness, n, _COVERAGE * config.variety_weight)
    return [drafts[i].candidate(float(scores[i])) for i in sorted(chosen, key=lambda i: -scores[i])]


def first_different(drafts: Sequence[Draft], n: int) -> list[Candidate]:
    """The first `n` different drafts, by their log-probability for each word."""
    different: dict[str, Draft] = {}
    for draft in drafts:
        different.setdefault(draft.reply.text, draft)
    candidates = [draft.candidate(likelihood(draft)) for draft in list(different.values())[:n]]
    return sorted(candidates, key=lambda candidate: -candidate.score)


def likelihood(draft: Draft) -> float:
    return (draft.latent_log_prob + draft.log_prob) / len(draft.reply.words)


def _likeness(sets: Sequence[AbstractSet]) -> np.ndarray:
    """The F1 of every two."""
    columns: dict[object, int] = {}
    cells = [columns.setdefault(member, len(columns)) for own in sets for member in own]
    sizes, has = np.array([len(own) for own in sets]), np.zeros((len(sets), len(columns)))
    has[np.arange(len(sets)).repeat(sizes), cells] = 1
    return 2 * np.einsum("ik,jk->ij", has, has) / (sizes + sizes[:, None]).clip(min=1)  # BLAS would start threads


def _merit(draft: Draft, post: AbstractSet[str], lexicon: Lexicon, config: DecodingConfig) -> float:
    """What can be said for a draft without looking at the others."""
    words = draft.reply.words
    return (
        config.pattern_weight * draft.latent_log_prob
        + config.likelihood_weight * draft.log_prob / len(words)
        - config.generic_weight * lexicon.chance_f1(set(words))
        - config.phrase_weight * lexicon.wear(words)
        - config.stock_weight * math.log1p(lexicon.times_said(words))
        - config.echo_weight * echo(words, post) ** 2
    )


def _flaws(draft: Draft, well_spelled: bool, no_repeat: int) -> float:
    """How much is plainly wrong with a draft, whatever the model thinks of it. Each outweighs the other terms."""
    text, words, tags = draft.reply
    unpaired = text.count('"') % 2 or any(text.count(left) != text.count(right) for left, right in _PAIRED_MARKS)
    astray = pos_edit_distance(draft.pattern, tags) if draft.pattern and tags else 0.0
    also_ran = max(0.0, draft.behind / _FAR_BEHIND - 1)  # a beam is filled even when there is one sensible reply
    return (not well_spelled) + stutters(words, max(2, no_repeat)) + unpaired + astray + also_ran


def _cover(
    replies: Sequence[Reply], scores: np.ndarray, flaws: np.ndarray, likeness: np.ndarray, n: int, weight: float
) -> list[int]:
    """The best draft, then each time the one that most raises coverage, with the drafts standing in for references."""
    texts, gists = (
        np.array(keys) for keys in zip(*((reply.text, gist(reply.words)) for reply in replies), strict=True)
    )
    chosen, drawbacks = [int(scores.argmax())], flaws.copy()
    available, covered = np.ones(len(replies), bool), np.zeros(len(replies))
    while len(chosen) < n:
        available &= texts != texts[chosen[-1]]
        if not available.any():
            break
        drawbacks += gists == gists[chosen[-1]]  # to a reader, drafts that differ only in their marks are one reply
        covered = np.maximum(covered, likeness[chosen[-1]])
        gains = (likeness - covered).clip(min=0).mean(1)
        chosen.append(int(np.where(available, scores + weight * (gains - _DRAWBACK * drawbacks), -np.inf).argmax()))
    return chosen
