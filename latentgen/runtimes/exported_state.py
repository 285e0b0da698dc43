"""The state of a search whose step is an exported function."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from torch import Tensor

from latentgen.runtimes.base import Decoder, Distribution


class ExportedState(ABC):
    """A `DecoderState`. Each step returns the whole cache: keys and values [R, H, steps, D/H] for each layer."""

    first: Distribution

    def __init__(self, decoder: Decoder, memory: Any, cache: list[np.ndarray]) -> None:
        self.decoder, self.memory, self.cache = decoder, memory, cache
        self.arrays = self.arrays_of_memory()

    @abstractmethod
    def arrays_of_memory(self) -> list[np.ndarray]:
        """The step's inputs that change only when the rows do."""

    @abstractmethod
    def step(self, tokens: Tensor, words: Tensor) -> Distribution: ...

    def keep(self, rows: Tensor) -> None:
        self.reorder(rows)
        self.memory = self.decoder.select(self.memory, rows)
        self.arrays = self.arrays_of_memory()

    def reorder(self, rows: Tensor) -> None:
        places = rows.numpy()
        self.cache = [each.take(places, axis=0) for each in self.cache]
