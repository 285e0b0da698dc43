"""Pre-norm Transformer layers on packed tokens."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.compiler import is_exporting
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from latentgen.nn.packing import IMPOSSIBLE, Grid, View

# Not cuDNN, which plans afresh for each new shape: here, at nearly every call.
_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class SelfMask(NamedTuple):
    """What each token of whole, packed sequences attends to."""

    grid: Grid
    mask: Tensor  # [G, 1, C, C]

    @classmethod
    def of(cls, grid: Grid, causal: bool) -> Self:
        mask = grid.sees(grid.owners)
        return cls(grid, mask + mask.new_full(mask.shape[-2:], IMPOSSIBLE).triu_(1) if causal else mask)


class CrossKeys(NamedTuple):
    """The keys and values [G, H, C', D/H] of other sequences, lined up with the tokens that attend to them."""

    view: View
    keys: Tensor
    values: Tensor

    @classmethod
    def of(cls, view: View, projected: Tensor) -> Self:
        """`projected` [G', C', 2, H, D/H] is on those sequences' own grid."""
        return cls(view, *projected.index_select(0, view.reads).transpose(1, 3).unbind(2))


class GrowingCache:
    """One layer's keys and values [R, H, steps, D/H], for an exported step, which cannot write in place."""

    def __init__(self, keys: Tensor, values: Tensor) -> None:
        self.keys, self.values = keys, values

    def append(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        self.keys, self.values = torch.cat([self.keys, keys], dim=2), torch.cat([self.values, values], dim=2)
        return self.keys, self.values


Context = SelfMask | CrossKeys | GrowingCache | Tensor


class Linear(nn.Linear):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)


class Projection(Linear):
    """Queries, keys or values, split by head."""

    def __init__(self, width: int, heads: int, parts: int) -> None:
        super().__init__(width, parts * width)
        self.split = (parts, heads, width // heads)

    def forward(self, states: Tensor) -> Tensor:
        return _linear(states, self).view(-1, *self.split)


class Attention(nn.Module):
    is_exact = False

    def __init__(self, width: int, heads: int, parts: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project = Projection(width, heads, parts)
        self.output = Linear(width, width)

    def forward(self, states: Tensor, context: Context) -> Tensor:
        """A tensor is a KV cache [steps, R, 2, H, D/H], whose last step this fills from one new token a row."""
        project = self.project
        attend = _exact_attention if self.is_exact else _attention
        projected = _linear(_normalize(states, self.norm), project)
        if isinstance(context, Tensor):
            queries, latest = projected.view(-1, *project.split).split_with_sizes((1, 2), 1)
            context.select(0, -1).copy_(latest)
            keys, values = context.permute(2, 1, 3, 0, 4).unbind()
            attended = _attention(queries.transpose(1, 2), keys, values, None)
        elif isinstance(context, GrowingCache):
            _, heads, width = project.split
            queries, keys, values = projected.view(-1, 3 * heads, 1, width).split(heads, dim=1)
            attended = _attention(queries, *context.append(keys, values), None)
        elif isinstance(context, CrossKeys):
            (grid, _, mask), keys, values = context
            queries = grid.spread(projected.view(-1, *project.split[1:])).transpose(1, 2)
            attended = grid.pack(attend(queries, keys, values, mask).transpose(1, 2))
        else:
            queries, keys, values = context.grid.spread(projected.view(-1, *project.split)).transpose(1, 3).unbind(2)
            attended = context.grid.pack(attend(queries, keys, values, context.mask).transpose(1, 2))
        return _linear(attended.flatten(1), self.output)


class Layer(nn.Module):
    """Self-attention, cross-attention to each of up to two sources, and a feed-forward network."""

    def __init__(self, width: int, heads: int, dropout: float, sources: int) -> None:
        super().__init__()
        self.own = Attention(width, heads, parts=3)
        self.post = Attention(width, heads, parts=1) if sources else None
        self.sentence = Attention(width, heads, parts=1) if sources > 1 else None
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            Linear(width, 4 * width),
            nn.ReLU(),
            Linear(4 * width, width),
        )
        self.dropout = dropout

    def forward(self, states: Tensor, *contexts: Context) -> Tensor:
        """[T, D] to [T, D]. `contexts` has the self-attention's, and then one for each source."""
        share, (norm, widen, _, narrow) = self.dropout * self.training, self.feed_forward
        for attention, context in zip(filter(None, (self.own, self.post, self.sentence)), contexts, strict=True):
            states = states + dropout(attention(states, context), share)
        return states + dropout(_linear(_linear(_normalize(states, norm), widen).relu_(), narrow), share)


def _linear(states: Tensor, layer: Any) -> Tensor:
    """In a step of a few replies, calling each small module would cost as much as its arithmetic."""
    return states.mm(layer.weight.t())


def _normalize(states: Tensor, norm: Any) -> Tensor:
    return torch.layer_norm(states, norm.normalized_shape, norm.weight, norm.bias)


def _attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    if is_exporting():  # the exporter's own version checks every weight for NaN
        scores = query @ key.mT * query.shape[-1] ** -0.5
        return (scores if mask is None else scores + mask).softmax(-1) @ value
    if query.is_cpu and query.dtype == torch.bfloat16:  # on short rows, its gradient is ten times as slow as fp32's
        with torch.autocast("cpu", enabled=False):
            return F.scaled_dot_product_attention(query.float(), key.float(), value.float(), mask).bfloat16()
    if not query.is_cuda:
        return F.scaled_dot_product_attention(query, key, value, mask)
    with sdpa_kernel(_BACKENDS):
        return F.scaled_dot_product_attention(query, key, value, mask)


def _exact_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    return _attention(query.double(), key.double(), value.double(), mask.double()).float()


@contextmanager
def exact_attention(model: nn.Module, wanted: bool) -> Iterator[None]:
    """Attend over a grid in fp64. A batch changes the order of its sums, and 8-bit products blow that rounding up."""
    layers = [each for each in model.modules() if isinstance(each, Attention)]
    try:
        for layer in layers:
            layer.is_exact = wanted
        yield
    finally:
        for layer in layers:
            layer.is_exact = False


def first_cache(projected: Sequence[Tensor], rows: int) -> Tensor:
    """An empty KV cache of one step, for layers whose keys and values are like `projected` [G, C, 2, H, D/H]."""
    return projected[0].new_empty(1, len(projected), rows, *projected[0].shape[2:])


def embed_position(position: Tensor | int, table: Tensor) -> Tensor:
    """Positions past the end of the table share its last row."""
    last = table.shape[0] - 1
    if isinstance(position, Tensor):
        return F.embedding(position.clamp(max=last), table)
    return table[torch.sym_min(position, last)]


def dropout(states: Tensor, share: float) -> Tensor:
    """On a CPU, torch draws a random number for each value. Cutting each into four is several times as fast."""
    if not share or not states.is_cpu:
        return F.dropout(states, share) if share else states
    bits = torch.empty(-(-states.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: states.numel()].view_as(states).float()
    return states * draws.ge_((share - 0.5) * 2**16).mul_(1 / (1 - share))
