"""What training and decoding need from a model that writes replies."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn

from latentgen.candidate import Latent
from latentgen.models.packing import Sequences

Pieces = Sequence[int]


class Posts(NamedTuple):
    """Posts, encoded once for the predictor and for all their replies."""

    pieces: Sequence[Pieces]
    sequences: Sequences
    states: Tensor  # [T, D]


class Writer(Protocol):
    """Replies in the making, a piece at a time."""

    def step(self, previous: Tensor, position: int, request: Tensor, word: Tensor) -> Tensor:
        """Probabilities [R, V] of what follows, for replies that stand in the given word of the given request."""

    def keep(self, replies: Tensor) -> None:
        """Drop, repeat or reorder the replies of the last step."""


class Generator(nn.Module, ABC):
    width: int
    ends_with_pattern = False  # or else, as under an empty pattern, it says when a reply ends

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def encode(self, posts: Sequence[Pieces]) -> Posts: ...

    @abstractmethod
    def forward(
        self, posts: Sequence[Pieces], replies: Sequence[Sequence[Pieces]], latents: Sequence[Latent] | None
    ) -> Tensor:
        """The log-probability of every piece of each post's replies, packed. `latents` has one for each reply."""

    @abstractmethod
    def writer(self, posts: Posts, per_post: int, latents: Sequence[Latent] | None) -> Writer:
        """For `per_post` requests to each post. `latents` has one for each request."""
