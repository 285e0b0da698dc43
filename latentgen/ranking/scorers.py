"""The scorers. Each takes a batch of posts with their drafts, and gives a number for every draft."""

import math
from collections.abc import Callable, Iterable, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from latentgen.candidate import Draft
from latentgen.config import DecodingConfig
from latentgen.latents.base import LatentKind
from latentgen.metrics.diversity import stutters
from latentgen.metrics.overlap import echo
from latentgen.prompts import Prompt
from latentgen.text.lexicon import Lexicon

_PAIRED_MARKS = list(zip("(（[【〔《“「『", ")）]】〕》”」』", strict=True))
_PAIR_CONSENSUS = 0.5  # the weight of agreement on word pairs, against that on words
_FAR_BEHIND = 3.0  # nats


@dataclass
class Pool:
    """One post's drafts, with all that a scorer may read."""

    prompt: Prompt
    drafts: Sequence[Draft]
    lexicon: Lexicon
    latent: LatentKind
    config: DecodingConfig
    embed: Callable[[Sequence[str]], np.ndarray] | None = None  # texts as unit vectors, if the model has an encoder

    @cached_property
    def similarity(self) -> np.ndarray:
        """The word F1 of every two drafts."""
        return _pairwise_f1([set(draft.reply.words) for draft in self.drafts])


Scorer = Callable[[Sequence[Pool]], Iterable[ArrayLike]]


def each_draft(score: Callable[[Draft, Pool], float]) -> Scorer:
    """A scorer that takes the drafts one at a time."""
    return lambda pools: [[score(draft, pool) for draft in pool.drafts] for pool in pools]


def consensus(pools: Sequence[Pool]) -> Iterable[np.ndarray]:
    """Mean F1 with the post's drafts, in words and in word pairs."""
    for pool in pools:
        pairs = _pairwise_f1([set(pairwise(draft.reply.words)) for draft in pool.drafts])
        yield (pool.similarity + _PAIR_CONSENSUS * pairs).mean(1)


def _relevance(draft: Draft, pool: Pool) -> float:
    """How much likelier the post makes the reply. Copying the post would do that best, so an echo earns none of it."""
    words = draft.reply.words
    return (draft.log_prob - draft.prior) / math.sqrt(len(words) + 1) * (1 - echo(words, pool.prompt.words) ** 2)


def _misspelt(draft: Draft, pool: Pool) -> bool:
    return not pool.lexicon.knows(set(draft.reply.words) - pool.prompt.words - pool.prompt.earlier_words)


def _unpaired(draft: Draft, pool: Pool) -> bool:
    text = draft.reply.text
    return text.count('"') % 2 == 1 or any(text.count(left) != text.count(right) for left, right in _PAIRED_MARKS)


def _pairwise_f1(sets: Sequence[AbstractSet]) -> np.ndarray:
    columns: dict[object, int] = {}
    cells = [columns.setdefault(member, len(columns)) for own in sets for member in own]
    sizes, has = np.array([len(own) for own in sets]), np.zeros((len(sets), len(columns)))
    has[np.arange(len(sets)).repeat(sizes), cells] = 1
    return 2 * np.einsum("ik,jk->ij", has, has) / (sizes + sizes[:, None]).clip(min=1)  # BLAS would start threads


# Higher is better. Each is weighted by the setting `decoding.NAME_weight`, or by 1 if there is no such setting.
SCORERS: dict[str, Scorer] = {
    "consensus": consensus,
    "pattern": each_draft(lambda draft, pool: draft.latent_log_prob),
    "likelihood": each_draft(lambda draft, pool: draft.log_prob / len(draft.reply.words)),
    "relevance": each_draft(_relevance),
    "generic": each_draft(lambda draft, pool: -pool.lexicon.chance_f1(set(draft.reply.words))),
    "phrase": each_draft(lambda draft, pool: -pool.lexicon.bigram_frequency(draft.reply.words)),
    "stock": each_draft(lambda draft, pool: -math.log1p(pool.lexicon.times_said(draft.reply.words))),
    "echo": each_draft(lambda draft, pool: -(echo(draft.reply.words, pool.prompt.words) ** 2)),
}
# How much is plainly wrong with a draft. It is taken from the score, and also weighs against the draft's variety.
FLAWS: dict[str, Scorer] = {
    "misspelt": each_draft(_misspelt),
    "stutter": each_draft(lambda draft, pool: stutters(draft.reply.words, max(2, pool.config.no_repeat))),
    "unpaired": each_draft(_unpaired),
    "deviation": each_draft(lambda draft, pool: pool.latent.deviation(draft.latent, draft.reply)),
    # A beam is filled even when there is one sensible reply.
    "far_behind": each_draft(lambda draft, pool: max(0.0, draft.behind / _FAR_BEHIND - 1)),
}
