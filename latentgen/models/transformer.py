"""Pre-norm Transformer layers on packed tokens."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from latentgen.models.generator import Forecast
from latentgen.models.packing import IMPOSSIBLE, Grid, View

# Not cuDNN, which plans afresh for each new shape: here, at nearly every call.
_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_STEPS_OF_ROOM = 16

# From a layer's projected inputs, as [T, parts, H, D/H], to what they attend to, as [T, D].
Attend = Callable[[Tensor], Tensor]
# From one step's pieces, position and words, with a self-attention for each layer, to what follows.
Step = Callable[[Tensor, int, Tensor, Sequence[Attend]], Forecast]


def attend_within(grid: Grid, causal: bool) -> Attend:
    """Self-attention over whole sequences."""
    mask = grid.sees(grid.owners)
    if causal:
        mask += mask.new_full(mask.shape[-2:], IMPOSSIBLE).triu_(1)

    def attend(projected: Tensor) -> Tensor:
        queries, keys, values = grid.spread(projected).transpose(1, 3).unbind(2)
        return grid.pack(_attention(queries, keys, values, mask).transpose(1, 2)).flatten(1)

    return attend


def attend_across(view: View, memory: Tensor) -> Attend:
    """Attention to other sequences' keys and values [G', C', 2, H, D/H]."""
    grid, mask, (keys, values) = view.grid, view.mask, memory.index_select(0, view.reads).transpose(1, 3).unbind(2)

    def attend(projected: Tensor) -> Tensor:
        queries = grid.spread(projected.squeeze(1)).transpose(1, 2)
        return grid.pack(_attention(queries, keys, values, mask).transpose(1, 2)).flatten(1)

    return attend


class Cache:
    """Self-attention for one new token a reply, over the keys and values of the tokens before it."""

    def __init__(self) -> None:
        self.steps = 0
        self.room: Tensor | None = None  # [steps and more, R, 2, H, D/H]

    def keep(self, replies: Tensor) -> None:
        """Drop, repeat or reorder replies, as a search does."""
        if self.room is not None:
            past, self.room = self.room, self.room.new_empty(len(self.room), len(replies), *self.room.shape[2:])
            torch.index_select(past[: self.steps], 1, replies, out=self.room[: self.steps])

    def __call__(self, projected: Tensor) -> Tensor:
        latest = projected[:, 1:]
        if self.room is None or self.steps == len(self.room):
            more = latest.new_empty(_STEPS_OF_ROOM, *latest.shape)
            self.room = more if self.room is None else torch.cat([self.room, more])
        self.room[self.steps] = latest
        self.steps += 1
        keys, values = self.room[: self.steps].permute(2, 1, 3, 0, 4).unbind()
        return _attention(projected[:, :1].transpose(1, 2), keys, values, None).flatten(1)


class CachedWriter:
    """A `Writer`. `prepare` gives the decoder's step for replies to these requests, and runs only when they change."""

    def __init__(self, layers: int, requests: Tensor, prepare: Callable[[Tensor], Step]) -> None:
        self.caches, self.requests, self.prepare = [Cache() for _ in range(layers)], requests, prepare
        self.prepared = prepare(requests)

    def step(self, previous: Tensor, position: int, word: Tensor) -> Forecast:
        return self.prepared(previous, position, word, self.caches)

    def keep(self, replies: Tensor) -> None:
        self.reorder(replies)
        self.requests = self.requests[replies]
        self.prepared = self.prepare(self.requests)

    def reorder(self, replies: Tensor) -> None:
        for cache in self.caches:
            cache.keep(replies)


def _attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    if not query.is_cuda:
        return F.scaled_dot_product_attention(query, key, value, mask)
    with sdpa_kernel(_BACKENDS):
        return F.scaled_dot_product_attention(query, key, value, mask)


def embed_position(position: Tensor | int, table: Tensor) -> Tensor:
    """Positions past the end of the table share its last row."""
    last = len(table) - 1
    return table[min(position, last)] if isinstance(position, int) else F.embedding(position.clamp(max=last), table)


def dropout(states: Tensor, share: float) -> Tensor:
    """On a CPU, torch draws a random number for each value. Cutting each into four is several times as fast."""
    if not share or not states.is_cpu:
        return F.dropout(states, share) if share else states
    bits = torch.empty(-(-states.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: states.numel()].view_as(states).float()
    return states * draws.ge_((share - 0.5) * 2**16).mul_(1 / (1 - share))


class Projection(nn.Linear):
    """Queries, keys or values, split by head."""

    def __init__(self, width: int, heads: int, parts: int) -> None:
        super().__init__(width, parts * width, bias=False)
        self.split = (parts, heads, width // heads)

    def forward(self, states: Tensor) -> Tensor:
        return F.linear(states, self.weight).view(-1, *self.split)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, parts: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project = Projection(width, heads, parts)
        self.output = nn.Linear(width, width, bias=False)


class Layer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float, sources: int) -> None:
        super().__init__()
        self.own = Attention(width, heads, parts=3)
        self.post = Attention(width, heads, parts=1) if sources else None
        self.sentence = Attention(width, heads, parts=1) if sources > 1 else None
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 4 * width, bias=False),
            nn.ReLU(),
            nn.Linear(4 * width, width, bias=False),
        )
        self.dropout = dropout

    def bind(self) -> Callable[..., Tensor]:
        """The layer as a function of the states, their self-attention, and their attention to each source.

        In a step of a few replies, going through the modules would cost as much as the arithmetic.
        """
        attentions = [
            (_norm(each.norm), each.project.weight.T, each.project.split, each.output.weight.T)
            for each in filter(None, (self.own, self.post, self.sentence))
        ]
        norm, widen, _, narrow = cast(Sequence[nn.Linear], self.feed_forward)
        last_norm, up, down, share = _norm(norm), widen.weight.T, narrow.weight.T, self.dropout * self.training

        def run(states: Tensor, *attends: Attend) -> Tensor:
            for (normalize, project, split, output), attend in zip(attentions, attends, strict=True):
                states = states + dropout(attend(normalize(states).mm(project).view(-1, *split)).mm(output), share)
            return states + dropout(last_norm(states).mm(up).relu_().mm(down), share)

        return run


def bind_all(layers: Iterable[nn.Module]) -> list[Callable[..., Tensor]]:
    return [cast(Layer, layer).bind() for layer in layers]


def _norm(norm: Any) -> Callable[[Tensor], Tensor]:
    return partial(torch.layer_norm, normalized_shape=norm.normalized_shape, weight=norm.weight, bias=norm.bias)
