"""`pos-sample`: a classifier over K tag sequences from the training replies."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Self

import torch
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from torch import Tensor, nn

from latentgen.latents.predictor import Exploration, Predictor, Proposals
from latentgen.models.generator import Posts
from latentgen.models.guide import Pattern

_NEAR = 0.3  # in normalised edit distance
_ESTABLISHED = 2  # different replies with the pattern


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

        The commonest overall would all be short. A rare pattern comes last whatever its length: it is the accident of
        one reply, and other words seldom fill it fluently.
        """
        counts = Counter(map(tuple, patterns))
        by_length: dict[int, list[tuple[str, ...]]] = defaultdict(list)
        for pattern, _ in counts.most_common():
            by_length[len(pattern)].append(pattern)
        claims: dict[Pattern, tuple[int, float]] = {}
        for group in by_length.values():
            replies = sum(counts[pattern] for pattern in group)
            for place, pattern in enumerate(group[:count]):
                claims[pattern] = min(counts[pattern], _ESTABLISHED), replies / (place + 0.5)
        return sorted(claims, key=claims.__getitem__, reverse=True)[:count]

    def forward(self, posts: Posts) -> Tensor:
        """Log-probabilities, [P, K]."""
        states = self.read(posts.states.detach()).float()
        owner = posts.sequences.owner[:, None].expand_as(states)
        empty = states.new_zeros(len(posts.sequences), states.shape[1])
        pooled = [empty.scatter_reduce(0, owner, states, how, include_self=False) for how in ("mean", "amax")]
        summary = self.summarize(torch.cat(pooled, dim=1))
        return (self.by_pattern(summary) + self.by_trait(summary) @ self.traits.T).float().log_softmax(-1)

    def labels(self, patterns: Sequence[Pattern]) -> Tensor:
        """[R, K]: each pattern's nearest candidate by normalised edit distance, shared among ties.

        A reply that is far from every candidate says little about which of them suits its post, and so counts for less.
        """
        distances = torch.from_numpy(process.cdist(patterns, self.candidates, scorer=Levenshtein.normalized_distance))
        least = distances.amin(1, keepdim=True)
        nearest = distances == least
        return (nearest / nearest.sum(1, keepdim=True) * torch.exp(-least / _NEAR)).to(self.traits)

    def loss(self, posts: Posts, patterns: Sequence[Sequence[Pattern]]) -> Tensor:
        replies = torch.tensor([len(bag) for bag in patterns], device=self.traits.device)
        labels = self.labels([pattern for bag in patterns for pattern in bag])
        return -(labels * self(posts).repeat_interleave(replies, dim=0)).sum(1) / labels.sum(1).mean()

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
