"""What training and generation need from a kind of latent."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Self

from torch import Tensor, nn

from latentgen.models.generator import Posts
from latentgen.models.guide import Pattern


class Proposals(NamedTuple):
    patterns: list[Pattern]  # the same number for each post, post by post
    log_probs: Tensor  # [P, that number]


class Exploration(NamedTuple):
    proposals: Proposals
    entropy: Tensor  # [P]
    kl: Tensor  # [P], from the reference predictor


class Predictor(nn.Module, ABC):
    """Picks patterns for a post. It reads the encoder's states detached, so it never trains the generator."""

    @abstractmethod
    def __init__(self, candidates: Sequence[Pattern], width: int) -> None:
        super().__init__()

    @staticmethod
    @abstractmethod
    def choose_candidates(patterns: Sequence[Pattern], count: int) -> list[Pattern]:
        """At most `count` latents, from the patterns of the training replies."""

    @abstractmethod
    def loss(self, posts: Posts, patterns: Sequence[Sequence[Pattern]]) -> Tensor:
        """The pretraining loss of each reply, given the patterns of each post's replies."""

    @abstractmethod
    def likeliest(self, posts: Posts, count: int) -> Proposals:
        """Up to `count` different patterns for each post."""

    @abstractmethod
    def explore(self, posts: Posts, count: int, reference: Self) -> Exploration:
        """`count` independent samples for each post, for REINFORCE."""
