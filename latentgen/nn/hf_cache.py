"""Tensors as a transformers cache, for the length of one call. Importing this imports transformers."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from transformers import Cache, DynamicLayer


def as_cache(layers: Iterable[Iterable[Tensor]], unfilled: int = 0) -> Cache:
    """From each layer's keys and values [R, H, L, D/H]. The model writes its new ones into the last `unfilled`."""
    return Cache(layers=[_InPlaceLayer(keys, values, unfilled) for keys, values in layers])


class _InPlaceLayer(DynamicLayer):
    keys: Tensor
    values: Tensor

    def __init__(self, keys: Tensor, values: Tensor, unfilled: int) -> None:
        super().__init__()
        self.keys, self.values, self.unfilled, self.is_initialized = keys, values, unfilled, True

    def get_seq_length(self) -> int:
        return self.keys.shape[2] - self.unfilled

    def update(self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        self.keys[:, :, -self.unfilled :], self.values[:, :, -self.unfilled :] = key_states, value_states
        self.unfilled = 0
        return self.keys, self.values


def growing_cache() -> Cache:
    """An empty one that keeps every token, even for a layer whose attention has a window."""
    return Cache(layer_class_to_replicate=DynamicLayer)


def cache_behind(prompts: Iterable[tuple[Tensor, Tensor]], own: Tensor) -> Cache:
    """One row for all replies: the prompts, then `own` [steps, layers, R, 2, H, D/H], whose last step is filled."""
    return Cache(layers=[_SharedLayer(*prompt, own[:, layer]) for layer, prompt in enumerate(prompts)])


class _SharedLayer(DynamicLayer):
    keys: Tensor
    values: Tensor

    def __init__(self, keys: Tensor, values: Tensor, own: Tensor) -> None:
        super().__init__()
        self.keys, self.values, self.own, self.is_initialized = keys, values, own, True

    def get_seq_length(self) -> int:
        return self.keys.shape[2] + (self.own.shape[0] - 1) * self.own.shape[1]

    def update(self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        self.own[-1] = torch.cat([key_states, value_states]).permute(2, 0, 1, 3)
        keys, values = self.own.flatten(0, 1).permute(1, 2, 0, 3).split(1)
        return torch.cat([self.keys, keys], dim=2), torch.cat([self.values, values], dim=2)
