"""The distribution over the next piece: written from the vocabulary, or copied from the post."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from latentgen.text.vocabulary import START

IMPOSSIBLE = -1e9  # finite, so that no gradient becomes NaN


class BandedSoftmax(nn.Module):
    """A softmax over the common pieces and two bands of rarer ones, each with a softmax of its own.

    Ids run from common to rare, so most positions never touch most of the vocabulary in training. Unlike torch's
    adaptive softmax, this one shares its weights with the input embedding.
    """

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.edges = [0, size // 8, 3 * size // 8, size]
        self.sizes = [high - low for low, high in pairwise(self.edges)]
        self.bands = nn.Embedding(len(self.sizes) - 1, width)
        self.bias = nn.Parameter(torch.zeros(size))

    def log_prob_of(self, states: Tensor, embedding: Tensor, pieces: Tensor) -> Tensor:
        head, *tails = self._layers(embedding)
        band = torch.bucketize(pieces, pieces.new_tensor(self.edges[1:-1]), right=True)
        in_head = torch.where(band == 0, pieces, self.sizes[0] + band - 1)
        losses = F.cross_entropy(F.linear(states, *head).float(), in_head, reduction="none")
        for number, tail in enumerate(tails, start=1):
            rows = (band == number).nonzero()[:, 0]
            logits = F.linear(states.index_select(0, rows), *tail).float()
            losses = losses.index_add(
                0, rows, F.cross_entropy(logits, pieces[rows] - self.edges[number], reduction="none")
            )
        return -losses

    def probs(self, states: Tensor, embedding: Tensor, total: Tensor) -> Tensor:
        """[T, V], each row adding up to its `total`."""
        head, *tails = (F.linear(states, *layer).softmax(-1, torch.float32) for layer in self._layers(embedding))
        common, *shares = head.mul_(total).split([self.sizes[0], *[1] * len(tails)], dim=1)
        return torch.cat([common, *map(Tensor.mul_, tails, shares)], dim=1)

    def _layers(self, embedding: Tensor) -> list[tuple[Tensor, Tensor]]:
        (weight, bias), *tails = zip(embedding.split(self.sizes), self.bias.split(self.sizes), strict=True)
        return [(torch.cat([weight, self.bands.weight]), F.pad(bias, (0, len(tails)))), *tails]


@dataclass(frozen=True)
class Outputs:
    """Attention to the post's START token is the share left to the vocabulary, so there is no gate to saturate."""

    softmax: BandedSoftmax
    embedding: Tensor  # [V, D]
    states: Tensor  # [T, D]
    copy_log_probs: Tensor  # [T, C]
    copy_pieces: Tensor  # [T, C]

    def log_prob_of(self, pieces: Tensor) -> Tensor:
        written = self.softmax.log_prob_of(self.states, self.embedding, pieces)
        copied = torch.where(self.copy_pieces == pieces[:, None], 0.0, IMPOSSIBLE)
        by_route = torch.where(self.copy_pieces == START, written[:, None], copied)
        return (self.copy_log_probs + by_route).logsumexp(-1)

    def probs(self) -> Tensor:
        """[T, V]"""
        copy_probs, is_start = self.copy_log_probs.exp(), self.copy_pieces == START
        written = self.softmax.probs(self.states, self.embedding, (copy_probs * is_start).sum(-1, keepdim=True))
        return written.scatter_add_(1, self.copy_pieces, copy_probs * ~is_start)
