"""From each post's drafts to its candidates."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from latentgen.candidate import Candidate, Draft
from latentgen.config import DecodingConfig
from latentgen.latents.base import LatentKind
from latentgen.prompts import Prompt
from latentgen.ranking.scorers import FLAWS, SCORERS, Pool, Scorer
from latentgen.ranking.selection import SELECTIONS, first_different
from latentgen.text.lexicon import Lexicon


@dataclass
class Ranker:
    lexicon: Lexicon
    latent: LatentKind
    scorers: dict[str, Scorer] = field(default_factory=SCORERS.copy)
    flaws: dict[str, Scorer] = field(default_factory=FLAWS.copy)
    embed: Callable[[Sequence[str]], np.ndarray] | None = None

    def rank(
        self, prompts: Sequence[Prompt], drafts: Sequence[Sequence[Draft]], n: int, config: DecodingConfig
    ) -> list[list[Candidate]]:
        """Up to `n` different candidates for each post, best first."""
        posts = zip(prompts, drafts, strict=True)
        pools = [Pool(prompt, group, self.lexicon, self.latent, config, self.embed) for prompt, group in posts if group]
        merits, flaws = (_weighted_sum(scorers, pools, config) for scorers in (self.scorers, self.flaws))
        select = SELECTIONS[config.selection]
        ranked = (
            self._show((pool.drafts[i], merit[i] - flaw[i]) for i in select(pool, merit - flaw, flaw, n))
            for pool, merit, flaw in zip(pools, merits, flaws, strict=True)
        )
        return [next(ranked) if group else [] for group in drafts]

    def first(self, drafts: Sequence[Sequence[Draft]], n: int) -> list[list[Candidate]]:
        """Without the scorers: each post's first `n` different drafts, likeliest first."""
        return [self._show((draft, draft.likelihood) for draft in first_different(group, n)) for group in drafts]

    def _show(self, scored: Iterable[tuple[Draft, float]]) -> list[Candidate]:
        candidates = (self._candidate(draft, round(float(score), 4)) for draft, score in scored)
        return sorted(candidates, key=lambda candidate: -candidate.score)

    def _candidate(self, draft: Draft, score: float) -> Candidate:
        candidate = self.latent.candidate(draft, score)
        return candidate if draft.source == candidate.source else replace(candidate, source=draft.source)


def _weighted_sum(scorers: Mapping[str, Scorer], pools: Sequence[Pool], config: DecodingConfig) -> list[np.ndarray]:
    """A scorer whose weight is 0 is not run."""
    totals = [np.zeros(len(pool.drafts)) for pool in pools]
    for name, scorer in scorers.items():
        if weight := getattr(config, f"{name}_weight", 1.0):
            for total, scores in zip(totals, scorer(pools), strict=True):
                total += weight * np.asarray(scores)
    return totals
