"""A predictor that chooses among K candidates."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from latentgen.candidate import Latent
from latentgen.generators.base import EncodedPosts
from latentgen.nn.packing import owners
from latentgen.predictors.base import Exploration, Predictor, Proposals, draw_choices


class Classifier(Predictor):
    def __init__(self, candidates: Sequence[Latent], width: int) -> None:
        super().__init__(candidates)
        self.places = {tuple(latent): place for place, latent in enumerate(candidates)}
        self.read = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.summarize = nn.Sequential(nn.LayerNorm(2 * width), nn.Linear(2 * width, width), nn.Tanh())

    @abstractmethod
    def logits(self, summary: Tensor) -> Tensor:
        """[P, K], from each post's summary [P, D]."""

    def forward(self, posts: EncodedPosts) -> Tensor:
        """Log-probabilities, [P, K]."""
        states = self.read(posts.states.detach()).float()
        owner = posts.sequences.owner[:, None].expand_as(states)
        empty = states.new_zeros(len(posts.tokens), states.shape[1])
        pooled = [empty.scatter_reduce(0, owner, states, how, include_self=False) for how in ("mean", "amax")]
        return self.logits(self.summarize(torch.cat(pooled, dim=1))).float().log_softmax(-1)

    def loss(self, posts: EncodedPosts, latents: Sequence[Sequence[Latent]]) -> Tensor:
        """Cross-entropy, which is 0 for a latent that is not a candidate."""
        device = posts.states.device
        labels = torch.tensor([self.places.get(tuple(latent), -1) for bag in latents for latent in bag], device=device)
        return -self(posts)[owners(map(len, latents), device), labels] * (labels >= 0)

    def weight(self, latents: Sequence[Latent]) -> float:
        return max(1, sum(tuple(latent) in self.places for latent in latents))

    def likeliest(self, posts: EncodedPosts, count: int, lengths: range) -> Proposals:
        log_probs = self(posts)
        suitable = torch.tensor(self.suitable(lengths), device=log_probs.device)
        # A stable sort settles ties alike in every batch.
        order = log_probs[:, suitable].argsort(dim=1, descending=True, stable=True)
        return self._proposals(log_probs, suitable[order[:, :count]])

    def explore(self, posts: EncodedPosts, noise: Tensor, reference: Self) -> Exploration:
        log_probs = self(posts)
        choices, entropy, kl = draw_choices(log_probs, reference(posts), noise)
        return Exploration(self._proposals(log_probs, choices), entropy, kl)

    def _proposals(self, log_probs: Tensor, choices: Tensor) -> Proposals:
        return Proposals([self.candidates[i] for i in choices.flatten().tolist()], log_probs.gather(1, choices))
