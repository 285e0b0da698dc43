"""The distribution over the next token: written from the vocabulary, or copied from the post."""

from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from latentgen.nn.packing import IMPOSSIBLE
from latentgen.text.tokenizer import START

Bands = list[tuple[Tensor, Tensor]]  # the weight and bias of the head, then of each rarer band


class BandedSoftmax(nn.Module):
    """A softmax over the common tokens and two bands of rarer ones, each with a softmax of its own.

    Ids run from common to rare, so most positions never touch most of the vocabulary in training. Unlike torch's
    adaptive softmax, this one shares its weights with the input embedding.
    """

    def __init__(self, width: int, size: int, spans: int = 0) -> None:
        """The last `spans` ids join the rarest band, so that adding some moves no other."""
        super().__init__()
        subwords = size - spans
        self.sizes = [high - low for low, high in pairwise([0, subwords // 8, 3 * subwords // 8, size])]
        self.bands = nn.Embedding(len(self.sizes) - 1, width)
        self.bias = nn.Parameter(torch.zeros(size))

    def layers(self, embedding: Tensor) -> Bands:
        (weight, bias), *tails = zip(embedding.split(self.sizes), self.bias.split(self.sizes), strict=True)
        return [(torch.cat([weight, self.bands.weight]), F.pad(bias, (0, len(tails)))), *tails]


class Outputs(NamedTuple):
    """Attention to the post's START token is the share left to the vocabulary, so there is no gate to saturate."""

    bands: Bands
    states: Tensor  # [T, D]
    copy_logits: Tensor  # [T, C]
    copy_tokens: Tensor  # [T, C]

    @property
    def common(self) -> int:
        return self.bands[0][1].shape[0] - len(self.bands) + 1

    def log_prob_of(self, tokens: Tensor) -> Tensor:
        copied = torch.where(self.copy_tokens == tokens[:, None], 0.0, IMPOSSIBLE)
        by_route = torch.where(self.copy_tokens == START, self._written(tokens)[:, None], copied)
        return (self.copy_logits.log_softmax(-1) + by_route).logsumexp(-1)

    def common_probs(self) -> tuple[Tensor, Tensor]:
        head, copies = self._head()
        head.scatter_add_(1, self.copy_tokens.clamp(max=self.common), copies)
        return head[:, : self.common], head[:, self.common :].sum(1, keepdim=True)

    def probs(self, rows: Tensor | None) -> Tensor:
        if rows is not None:
            return Outputs(self.bands, *(column.index_select(0, rows) for column in self[1:])).probs(None)
        head, copies = self._head()
        common, *shares = head.split_with_sizes([self.common, 1, 1], dim=1)
        tails = (F.linear(self.states, *band).softmax(-1, torch.float32) for band in self.bands[1:])
        return torch.cat([common, *map(Tensor.mul_, tails, shares)], dim=1).scatter_add_(1, self.copy_tokens, copies)

    def _head(self) -> tuple[Tensor, Tensor]:
        """The chance of writing each common token or from each band, and of copying each cell."""
        attention = self.copy_logits.softmax(-1)
        writing = attention * (self.copy_tokens == START)
        head = F.linear(self.states, *self.bands[0]).softmax(-1, torch.float32)
        return head.mul_(writing.sum(-1, keepdim=True)), attention.sub_(writing)

    def _written(self, tokens: Tensor) -> Tensor:
        head, *tails = self.bands
        edges = list(accumulate((len(bias) for _, bias in tails[:-1]), initial=self.common))
        band = torch.bucketize(tokens, tokens.new_tensor(edges), right=True)
        in_head = torch.where(band == 0, tokens, self.common + band - 1)
        losses = F.cross_entropy(F.linear(self.states, *head).float(), in_head, reduction="none")
        for number, (edge, tail) in enumerate(zip(edges, tails, strict=True), start=1):
            rows = (band == number).nonzero()[:, 0]
            logits = F.linear(self.states.index_select(0, rows), *tail).float()
            losses = losses.index_add(0, rows, F.cross_entropy(logits, tokens[rows] - edge, reduction="none"))
        return -losses
