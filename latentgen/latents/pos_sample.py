"""`pos-sample`: a classifier over K tag sequences from the training replies."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Self

import torch
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from torch import Tensor, nn

from latentgen.latents.predictor import Exploration, Predictor, Proposals
from latentgen.models.generator import Posts
from latentgen.models.guide import Pattern


class PosSampler(Predictor):
    traits: Tensor  # [K, traits]

    def __init__(self, candidates: Sequence[Pattern], width: int) -> None:
        super().__init__(candidates, width)
        self.candidates = list(candidates)
        self.register_buffer("traits", _traits(candidates), persistent=False)
        self.read = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.summarize = nn.Sequential(nn.LayerNorm(2 * width), nn.Linear(2 * width, width), nn.Tanh())
        self.by_pattern = nn.Linear(width, len(candidates))
        self.by_trait = nn.Linear(width, self.traits.shape[1])
        for parameter in (*self.by_pattern.parameters(), *self.by_trait.parameters()):
            nn.init.zeros_(parameter)

    @staticmethod
    def choose_candidates(patterns: Sequence[Pattern], count: int) -> list[Pattern]:
        """The commonest of each length, in proportion to how often that length occurs.

        The commonest overall would all be short.
        """
        counts = Counter(map(tuple, patterns))
        typicality = _typicality(counts)
        by_length = defaultdict(list)
        for pattern in counts:
            by_length[len(pattern)].append(pattern)
        claims = {}
        for group in by_length.values():
            replies = sum(counts[pattern] for pattern in group)
            group.sort(key=lambda pattern: (counts[pattern], typicality(pattern)), reverse=True)
            claims.update({pattern: replies / (place + 0.5) for place, pattern in enumerate(group[:count])})
        return list(sorted(claims, key=claims.__getitem__, reverse=True)[:count])

    def forward(self, posts: Posts) -> Tensor:
        """Log-probabilities, [P, K]."""
        states = self.read(posts.states.detach()).float()
        owner = posts.sequences.owner[:, None].expand_as(states)
        empty = states.new_zeros(len(posts.sequences), states.shape[1])
        pooled = [empty.scatter_reduce(0, owner, states, how, include_self=False) for how in ("mean", "amax")]
        summary = self.summarize(torch.cat(pooled, dim=1))
        return (self.by_pattern(summary) + self.by_trait(summary) @ self.traits.T).float().log_softmax(-1)

    def labels(self, patterns: Sequence[Pattern]) -> Tensor:
        """[R, K]: each pattern's nearest candidate by normalised edit distance, shared among ties."""
        distances = torch.from_numpy(process.cdist(patterns, self.candidates, scorer=Levenshtein.normalized_distance))
        nearest = (distances == distances.amin(1, keepdim=True)).to(self.traits)
        return nearest / nearest.sum(1, keepdim=True)

    def loss(self, posts: Posts, patterns: Sequence[Sequence[Pattern]]) -> Tensor:
        replies = torch.tensor([len(bag) for bag in patterns], device=self.traits.device)
        labels = self.labels([pattern for bag in patterns for pattern in bag])
        return -(labels * self(posts).repeat_interleave(replies, dim=0)).sum(1)

    def likeliest(self, posts: Posts, count: int) -> Proposals:
        log_probs = self(posts)
        # A stable sort settles ties alike in every batch.
        return self._proposals(log_probs, log_probs.argsort(dim=1, descending=True, stable=True)[:, :count])

    def explore(self, posts: Posts, count: int, reference: Self) -> Exploration:
        log_probs = self(posts)
        probs = log_probs.exp()
        proposals = self._proposals(log_probs, probs.multinomial(count, replacement=True))
        return Exploration(proposals, -(probs * log_probs).sum(1), (probs * (log_probs - reference(posts))).sum(1))

    def _proposals(self, log_probs: Tensor, choices: Tensor) -> Proposals:
        return Proposals([self.candidates[i] for i in choices.flatten().tolist()], log_probs.gather(1, choices))


def _traits(candidates: Sequence[Pattern]) -> Tensor:
    """What patterns have in common, so that learning about one carries over to those like it."""
    columns: dict[object, int] = {}
    cells = []
    for row, pattern in enumerate(candidates):
        traits = [len(pattern), ("opens", *pattern[:1]), ("opens", *pattern[:2]), ("ends", pattern[-1]), *pattern]
        cells += [(row, columns.setdefault(trait, len(columns))) for trait in traits]
    table = torch.zeros(len(candidates), len(columns))
    table[tuple(zip(*cells, strict=True))] = 0.5
    return table


def _typicality(counts: Counter[tuple[str, ...]]) -> Callable[[tuple[str, ...]], float]:
    """How usual a pattern's steps from tag to tag are. Long patterns nearly all occur once, and this orders them."""

    def steps(pattern: tuple[str, ...]) -> list[tuple[str, str]]:
        return list(pairwise(("", *pattern, "")))

    step_counts = Counter(step for pattern in counts for step in steps(pattern))
    # Each kind of step counts once, or the winner would be the commonest step over and over.
    return lambda pattern: math.fsum(math.log(step_counts[step]) for step in set(steps(pattern)))
