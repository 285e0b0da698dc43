"""The interface of a model that chooses latents."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from latentgen.candidate import Latent
from latentgen.generators.base import EncodedPosts


class Proposals(NamedTuple):
    latents: list[Latent]  # the same number for each post, post by post
    log_probs: Tensor  # [P, that number]


class Exploration(NamedTuple):
    proposals: Proposals
    entropy: Tensor  # [P]
    kl: Tensor  # [P], from the reference predictor


def draw_choices(log_probs: Tensor, reference: Tensor, noise: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Samples [P, samples] from `log_probs` [P, K], with its entropy and its KL divergence from the `reference`."""
    probs = log_probs.exp()
    cumulative = probs.detach().cumsum(1)
    drawn = torch.searchsorted(cumulative, (1 - noise[..., 0]) * cumulative[:, -1:]).clamp_(max=probs.shape[1] - 1)
    return drawn, -(probs * log_probs).sum(1), (probs * (log_probs - reference)).sum(1)


class Predictor(nn.Module, ABC):
    """Picks latents for a post. It reads the encoder's states detached, so it never trains the generator."""

    def __init__(self, candidates: Sequence[Latent]) -> None:
        super().__init__()
        self.candidates = list(candidates)

    def suitable(self, lengths: range) -> Sequence[int]:
        """The candidates that can lead to a reply of such a length. It is an error if none can."""
        return range(len(self.candidates))

    @abstractmethod
    def loss(self, posts: EncodedPosts, latents: Sequence[Sequence[Latent]]) -> Tensor:
        """The pretraining loss of each reply, given the latents of each post's replies."""

    def weight(self, latents: Sequence[Latent]) -> float:
        """What the replies with these latents count for, in a mean of their losses."""
        return len(latents)

    @abstractmethod
    def likeliest(self, posts: EncodedPosts, count: int, lengths: range) -> Proposals:
        """Up to `count` latents for each post, fit for a reply whose number of words is in `lengths`."""

    @abstractmethod
    def explore(self, posts: EncodedPosts, noise: Tensor, reference: Self) -> Exploration:
        """Independent samples for REINFORCE, from uniform `noise` [P, samples, any even number]."""
