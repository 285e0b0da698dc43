"""Running a decoder in PyTorch."""

from typing import Any

import torch
from torch import Tensor

from latentgen.runtimes.base import Decoder, Distribution

_STEPS_ALLOCATED = 16  # at a time; most replies need no more


class EagerState:
    """A `DecoderState`. It owns the preallocated KV cache, and gives the decoder the part that is in use."""

    def __init__(self, decoder: Decoder, inputs: Any) -> None:
        self.decoder = decoder
        self.first, self.cache, self.memory = decoder.prefill(inputs)
        self.steps = self.cache.shape[0]

    def step(self, tokens: Tensor, words: Tensor) -> Distribution:
        if self.steps == self.cache.shape[0]:
            past, self.cache = self.cache, self.cache.new_empty(self.steps + _STEPS_ALLOCATED, *self.cache.shape[1:])
            self.cache[: self.steps] = past
        self.steps += 1
        return self.decoder.step(tokens, words, self.cache[: self.steps], self.memory)

    def keep(self, rows: Tensor) -> None:
        self.reorder(rows)
        self.memory = self.decoder.select(self.memory, rows)

    def reorder(self, rows: Tensor) -> None:
        past, (steps, layers, _, *rest) = self.cache, self.cache.shape
        self.cache = past.new_empty(steps, layers, rows.shape[0], *rest)
        # Flattened, since selecting along the second dimension is much the fastest on a CPU.
        torch.index_select(past[: self.steps].flatten(0, 1), 1, rows, out=self.cache[: self.steps].flatten(0, 1))
