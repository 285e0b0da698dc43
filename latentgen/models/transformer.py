"""Pre-norm Transformer layers on packed tokens."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from latentgen.models.packing import Grid, View

# Not cuDNN, which plans afresh for each new shape: here, at nearly every call.
_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

# From a layer's projected inputs, as [T, parts, H, D/H], to what they attend to, as [T, H, D/H].
Attend = Callable[[Tensor], Tensor]


def attend_within(grid: Grid, causal: bool) -> Attend:
    """Self-attention over whole sequences."""
    mask = grid.sees(grid.owners).tril() if causal else grid.sees(grid.owners)

    def attend(projected: Tensor) -> Tensor:
        return grid.pack(_attention(*grid.spread(projected).unbind(2), mask=mask))

    return attend


def attend_across(view: View, memory: Tensor) -> Attend:
    """Attention to other sequences' keys and values [G', C', 2, H, D/H]."""
    grid, mask, memory = view.grid, view.mask, memory.index_select(0, view.reads)

    def attend(projected: Tensor) -> Tensor:
        return grid.pack(_attention(grid.spread(projected.squeeze(1)), *memory.unbind(2), mask=mask))

    return attend


class Cache:
    """Self-attention for one new token a reply, over the keys and values of the tokens before it."""

    def __init__(self) -> None:
        self.past: Tensor | None = None  # [R, steps, 2, H, D/H]

    def keep(self, replies: Tensor) -> None:
        """Drop, repeat or reorder replies, as a search does."""
        if self.past is not None:
            self.past = self.past.index_select(0, replies)

    def __call__(self, projected: Tensor) -> Tensor:
        query, latest = projected[:, None, 0], projected[:, None, 1:]
        self.past = latest if self.past is None else torch.cat([self.past, latest], dim=1)
        return _attention(query, *self.past.unbind(2), mask=None).squeeze(1)


class CachedWriter:
    """A `Writer`, from a function that runs a decoder on one step's tokens with a self-attention for each layer."""

    def __init__(
        self, layers: int, next_probs: Callable[[Tensor, Tensor, Tensor, Tensor, Sequence[Attend]], Tensor]
    ) -> None:
        self.caches, self.next_probs = [Cache() for _ in range(layers)], next_probs

    def step(self, previous: Tensor, position: int, request: Tensor, word: Tensor) -> Tensor:
        return self.next_probs(previous, torch.full_like(previous, position), request, word, self.caches)

    def keep(self, replies: Tensor) -> None:
        for cache in self.caches:
            cache.keep(replies)


def _attention(query: Tensor, key: Tensor, value: Tensor, *, mask: Tensor | None) -> Tensor:
    query, key, value = (part.transpose(1, 2) for part in (query, key, value))
    with sdpa_kernel(_BACKENDS) if query.is_cuda else nullcontext():
        return F.scaled_dot_product_attention(query, key, value, mask).transpose(1, 2)


class Projection(nn.Linear):
    """Queries, keys or values, split by head."""

    def __init__(self, width: int, heads: int, parts: int) -> None:
        super().__init__(width, parts * width, bias=False)
        self.split = (parts, heads, width // heads)

    def forward(self, states: Tensor) -> Tensor:
        return super().forward(states).unflatten(-1, self.split)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, parts: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project = Projection(width, heads, parts)
        self.output = nn.Linear(width, width, bias=False)

    def forward(self, states: Tensor, attend: Attend) -> Tensor:
        return self.output(attend(self.project(self.norm(states))).flatten(1))


class Layer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float, sources: int) -> None:
        super().__init__()
        self.own = Attention(width, heads, parts=3)
        self.post = Attention(width, heads, parts=1) if sources else None
        self.sentence = Attention(width, heads, parts=1) if sources > 1 else None
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 4 * width, bias=False),
            nn.ReLU(inplace=True),
            nn.Linear(4 * width, width, bias=False),
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, *attends: Attend) -> Tensor:
        """`attends` has self-attention, then the attention to each source."""
        for attention, attend in zip(filter(None, (self.own, self.post, self.sentence)), attends, strict=True):
            states = states + self.dropout(attention(states, attend))
        return states + self.dropout(self.feed_forward(states))
