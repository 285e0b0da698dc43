"""A Hugging Face causal language model as one graph, which reads prompts, takes steps and scores replies.

N new tokens belong to G posts. For attention they are spread on a grid of R cells for each post, and each post has a KV
cache of C slots to itself. H counts the heads of keys and values, and D is the width of a head.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AttentionInterface

from latentgen.nn.pretrained import causal_skeleton
from latentgen.runtimes.graphs.export import export

_ATTENTION = "latentgen_grid"
_UNSUPPORTED = "softcap", "s_aux", "position_bias", "head_mask"


class _GridAttention:
    """The attention of one call, layer after layer. Reading the cache apart from the new tokens spares a copy of it."""

    def __init__(self, grid: Tensor, cells: Tensor, mask: Tensor, past: Sequence[Tensor]) -> None:
        self.grid, self.cells, self.mask, self.past = grid, cells, mask, past
        self.keys: list[Tensor] = []
        self.values: list[Tensor] = []

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, scaling: float) -> Tensor:
        """From [1, heads, N, D] to [1, N, heads, D]."""
        (_, heads, _, width), (posts, rows) = query.shape, self.grid.shape
        query, key, value = map(self._spread, (query * scaling, key, value))
        query = query.transpose(1, 2).reshape(posts, key.shape[2], -1, width)  # heads that share keys lie in one column
        key, value = key.permute(0, 2, 3, 1), value.transpose(1, 2)
        layer = len(self.keys)
        old_keys, old_values = self.past[2 * layer : 2 * layer + 2] if self.past else (key, value)
        self.keys.append(key)
        self.values.append(value)
        scores = torch.cat([query @ old_keys, query @ key], dim=-1)
        weights = (scores + self.mask.repeat(1, 1, heads // key.shape[1], 1)).softmax(-1)
        old, new = weights.split([old_keys.shape[3], rows], dim=-1)
        attended = (old @ old_values + new @ value).view(posts, heads, rows, width).transpose(1, 2)
        return attended.reshape(-1, heads, width).index_select(0, self.cells)[None]

    def _spread(self, states: Tensor) -> Tensor:
        """From [1, heads, N, D] to [G, R, heads, D]."""
        _, heads, _, width = states.shape
        return F.embedding(self.grid, states.transpose(1, 2).reshape(-1, heads * width)).unflatten(2, (heads, width))


def _attend(_: nn.Module, query: Tensor, key: Tensor, value: Tensor, __: Any, **options: Any) -> tuple[Tensor, None]:
    if unsupported := [name for name in _UNSUPPORTED if options.get(name) is not None]:
        raise NotImplementedError(f"its attention has {unsupported[0]}")
    return options[_ATTENTION](query, key, value, options.get("scaling") or query.shape[3] ** -0.5), None


AttentionInterface.register(_ATTENTION, _attend)


class _Graph(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, ids: Tensor, positions: Tensor, wanted: Tensor, grid: Tensor, cells: Tensor, mask: Tensor, past: list
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The logits after the `wanted` tokens, and the new keys [layers, G, H, D, R] and values [layers, G, H, R, D].

        `grid` [G, R] has the token in each cell, and `cells` [N] the cell of each token. `mask` is [G, 1, R, C + R].
        `past` has each layer's keys [G, H, D, C] and values [G, H, C, D].
        """
        attention = _GridAttention(grid, cells, mask, past)
        options = {"attention_mask": mask, "logits_to_keep": wanted, "use_cache": False, _ATTENTION: attention}
        logits = self.model(input_ids=ids[None], position_ids=positions[None], **options).logits[0]
        return logits, torch.stack(attention.keys), torch.stack(attention.values)


def export_causal(loaded: Any, weight: Callable[[str], Tensor], weight_bits: int | None, path: Path) -> None:
    """Export a model of the same architecture as `loaded`, with the weights that `weight` gives by name."""
    graph = _Graph(_without_weights(loaded))
    ids, grid, small = torch.arange(7), torch.arange(10).view(2, 5) % 7, torch.zeros(2, 1, 5, 10)
    tokens = ids, ids.clone(), torch.arange(3), grid, ids.clone()
    with torch.no_grad():
        _, keys, values = graph(*tokens, small, [])
    past = [each.clone() for pair in zip(keys.tile(4), values.tile(4, 1), strict=True) for each in pair]
    free, posts, slots = torch.export.Dim.DYNAMIC, *torch.export.dims("posts", "slots")
    shapes = [{0: free}] * 3 + [{0: posts, 1: free}, {0: free}, {0: posts, 2: free, 3: free}]
    shapes_of_past = [{0: posts, 3: slots}, {0: posts, 2: slots}] * len(keys)
    inputs = *tokens, torch.zeros(2, 1, 5, 25), past
    export(
        graph, inputs, [*shapes, shapes_of_past], lambda name: weight(name.removeprefix("model.")), weight_bits, path
    )


def _without_weights(loaded: Any) -> nn.Module:
    """A model whose parameters take no memory, and are not tied. Its buffers are the real ones."""
    model = causal_skeleton(loaded.config.to_dict())
    model.set_attn_implementation(_ATTENTION)
    for prefix, module in model.named_modules():
        for name, parameter in list(module.named_parameters(recurse=False)):
            module.register_parameter(name, nn.Parameter(torch.zeros(1).expand(parameter.shape), requires_grad=False))
        for name, _ in list(module.named_buffers(recurse=False)):
            setattr(module, name, loaded.get_submodule(prefix).get_buffer(name))
    return model.eval()
