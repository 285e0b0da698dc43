"""What training and decoding need from a model that writes replies."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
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


class Forecast(Protocol):
    """What may follow in each reply."""

    @property
    def common(self) -> int:
        """How many pieces, from the first id on, are quick to work out."""

    def common_probs(self) -> tuple[Tensor, Tensor] | None:
        """Their probabilities [R, common], and that of all the others together [R, 1]. None if nothing is spared."""

    def probs(self, rows: Tensor | None) -> Tensor:
        """[R, V], or only these rows. The caller may change it."""


class Known(NamedTuple):
    """A `Forecast` that has been worked out in full."""

    table: Tensor

    @property
    def common(self) -> int:
        return self.table.shape[1]

    def common_probs(self) -> None:
        return None

    def probs(self, rows: Tensor | None) -> Tensor:
        return self.table if rows is None else self.table[rows]


class Writer(Protocol):
    """Replies in the making, a piece at a time. It starts with one for each request."""

    def step(self, previous: Tensor, position: int, word: Tensor) -> Forecast:
        """What follows, for replies that stand in the given word."""

    def keep(self, replies: Tensor) -> None:
        """Drop or repeat replies. Requests stay in order."""

    def reorder(self, replies: Tensor) -> None:
        """Let each reply go on from another of the same request."""


class Generator(nn.Module, ABC):
    width: int
    most_pieces: int | None = None  # in a reply, where positions set a limit
    ends_with_pattern = False  # or else, as under an empty pattern, it says when a reply ends

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def continue_from(self, weights: Mapping[str, Tensor]) -> None:
        """Take the weights of the model that a run starts from."""
        self.load_state_dict(weights)

    @abstractmethod
    def encode(self, posts: Sequence[Pieces]) -> Posts: ...

    @abstractmethod
    def forward(
        self, posts: Sequence[Pieces], replies: Sequence[Sequence[Pieces]], latents: Sequence[Latent] | None
    ) -> Tensor:
        """The log-probability of every piece of each post's replies, packed. `latents` has one for each reply."""

    @abstractmethod
    def writer(self, posts: Posts, counts: Sequence[int], latents: Sequence[Latent] | None) -> Writer:
        """For that many requests to each post. `latents` has one for each request."""
