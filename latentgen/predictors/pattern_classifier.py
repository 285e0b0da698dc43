"""A classifier over K tag sequences from the training replies."""

from collections.abc import Sequence

import torch
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from torch import Tensor, nn

from latentgen.candidate import Latent
from latentgen.errors import UserError
from latentgen.generators.base import EncodedPosts
from latentgen.nn.packing import owners
from latentgen.predictors.classifier import Classifier

_NEAR = 0.3  # in normalised edit distance


class PatternClassifier(Classifier):
    traits: Tensor  # [K, traits]

    def __init__(self, candidates: Sequence[Latent], width: int) -> None:
        super().__init__(candidates, width)
        self.register_buffer("traits", _traits(candidates), persistent=False)
        used = sorted({tag for pattern in candidates for tag in pattern})
        self._letters = {tag: chr(place) for place, tag in enumerate(used, start=1)}
        self._spelled_candidates = self._spelled(candidates)
        self.by_pattern = nn.Linear(width, len(candidates))
        self.by_trait = nn.Linear(width, self.traits.shape[1])
        for parameter in (*self.by_pattern.parameters(), *self.by_trait.parameters()):
            nn.init.zeros_(parameter)

    def logits(self, summary: Tensor) -> Tensor:
        return self.by_pattern(summary) + self.by_trait(summary) @ self.traits.T

    def suitable(self, lengths: range) -> list[int]:
        suitable = [i for i, pattern in enumerate(self.candidates) if len(pattern) in lengths]
        if not suitable:
            raise UserError(
                f"None of this model's patterns has from {lengths[0]} to {lengths[-1]} words. "
                "Widen the limits, or give a pattern."
            )
        return suitable

    def labels(self, patterns: Sequence[Latent]) -> Tensor:
        """[R, K]: each pattern's nearest candidate by normalised edit distance, shared among ties.

        A reply that is far from every candidate says little about which of them suits its post, and so counts for less.
        """
        distances = torch.from_numpy(
            process.cdist(self._spelled(patterns), self._spelled_candidates, scorer=Levenshtein.normalized_distance)
        )
        least = distances.amin(1, keepdim=True)
        nearest = distances == least
        return (nearest / nearest.sum(1, keepdim=True) * torch.exp(-least / _NEAR)).to(self.traits)

    def loss(self, posts: EncodedPosts, latents: Sequence[Sequence[Latent]]) -> Tensor:
        labels = self.labels([pattern for bag in latents for pattern in bag])
        return -(labels * self(posts)[owners(map(len, latents), labels.device)]).sum(1)

    def weight(self, latents: Sequence[Latent]) -> float:
        return float(self.labels(latents).sum())

    def _spelled(self, patterns: Sequence[Latent]) -> list[str]:
        """A letter for each tag, since rapidfuzz compares strings many at a time."""
        return ["".join([self._letters.get(tag, "\0") for tag in pattern]) for pattern in patterns]


def _traits(candidates: Sequence[Latent]) -> Tensor:
    """What patterns have in common, so that learning about one carries over to those like it."""
    columns: dict[object, int] = {}
    cells = []
    for row, pattern in enumerate(candidates):
        traits = [len(pattern), ("opens", *pattern[:1]), ("opens", *pattern[:2]), ("ends", pattern[-1]), *pattern]
        cells += [(row, columns.setdefault(trait, len(columns))) for trait in traits]
    table = torch.zeros(len(candidates), len(columns))
    table[tuple(zip(*cells, strict=True))] = 0.5
    return table
