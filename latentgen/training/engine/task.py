"""What the training loop needs of anything that it trains."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from latentgen.candidate import Candidate

Item = TypeVar("Item")
Measures = dict[str, Tensor]


class Validation(NamedTuple):
    score: float  # higher is better
    measures: dict[str, float]
    collapsed: bool = False  # such weights are kept only when there are no others
    samples: Sequence[tuple[str, Candidate]] = ()


class Task(ABC, Generic[Item]):
    name: str
    validations: int  # spread evenly over the budget
    warm_up_steps = 30
    start_competes = False  # whether the weights that it starts from may be the ones that it keeps

    model: nn.Module  # whose best weights are kept
    modules: nn.ModuleDict  # what a checkpoint holds: the model, and anything else that has state
    optimizers: list[torch.optim.Optimizer]
    train: Sequence[Item]
    items_per_post = 1.0  # in `train`; an epoch of a budget draws as many items as there are posts
    dev_size: list[int]  # scores are compared only while this stays the same
    seed: list[int]
    save_every: int
    dtype: torch.dtype
    passes = 1  # that each process cuts its share of a batch into, to save memory
    step_seed: Sequence[int] = (0,)  # ends with the step; the loop sets it, alike for every part of a batch

    @abstractmethod
    def batches(self, seed: Sequence[int]) -> list[np.ndarray]:
        """One epoch, as indices into `train`."""

    @abstractmethod
    def loss(self, batch: Sequence[Item], part: slice) -> tuple[Tensor, Measures]:
        """What `batch[part]` adds to the batch's loss, and to each measure that is logged.

        A batch may be cut among processes and passes. However it is cut, the parts must add up to the same.
        """

    @abstractmethod
    def validate(self) -> Validation: ...

    @abstractmethod
    def publish(self, folder: Path, weights: dict[str, Tensor]) -> None:
        """Write the best weights so far where users will load them. No other copy is kept."""

    @abstractmethod
    def published(self, folder: Path) -> dict[str, Tensor]:
        """Those weights, read back."""

    def clipped_apart(self) -> list[nn.Module]:
        """Parts whose gradients must not scale each other's."""
        return [self.model]
