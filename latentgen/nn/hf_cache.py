"""Tensors as a transformers cache, for the length of one call. Importing this imports transformers."""

from collections.abc import Iterable
from typing import Any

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
