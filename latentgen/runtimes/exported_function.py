"""A function of tensors, perhaps nested in tuples, that onnxruntime runs."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.export import Dim

from latentgen.runtimes.sessions import open_session


class ExportedFunction:
    """It takes the calling thread's share of the cores, as torch does."""

    def __init__(self, path: Path) -> None:
        self.path, self.threads = path, torch.get_num_threads()
        self.session = open_session(path)
        # Opened now, since another process may later delete the file to make room.
        self.on_one_thread = self.session if self.threads == 1 else open_session(path, threads=1)
        self.names = [each.name for each in self.session.get_inputs()]

    def __call__(self, *arrays: np.ndarray) -> list[np.ndarray]:
        session = self.session if torch.get_num_threads() == self.threads else self.on_one_thread
        return session.run(None, dict(zip(self.names, arrays, strict=True)))


def arrays_of(nested: Any) -> list[np.ndarray]:
    """The tensors, in the order of an exported function's inputs."""
    return [each.contiguous().numpy() for each in _tensors(nested)]


def _tensors(nested: Any) -> Iterator[Tensor]:
    if isinstance(nested, Tensor):
        yield nested
    elif nested is not None:
        for each in nested:
            yield from _tensors(each)


def _rebuilt(like: Any, tensors: Iterator[Tensor]) -> Any:
    if like is None or isinstance(like, Tensor):
        return None if like is None else next(tensors)
    parts = [_rebuilt(each, tensors) for each in like]
    return like._make(parts) if hasattr(like, "_make") else parts


class _Graph(nn.Module):
    def __init__(self, model: nn.Module, function: Callable, example: Sequence[Any]) -> None:
        super().__init__()
        self.model, self.function, self.example = model, function, example

    def forward(self, tensors: list[Tensor]) -> Any:
        return self.function(*_rebuilt(self.example, iter(tensors)))


def export_function(
    model: nn.Module, function: Callable, example: Sequence[Any], weight_bits: int | None, path: Path
) -> None:
    """`function` uses the model's weights. A size that is 1 in its `example` arguments stays 1, and others are free."""
    from latentgen.runtimes.graphs.export import export

    graph, tensors = _Graph(model, function, example), list(map(torch.tensor, arrays_of(example)))
    shapes = [[Dim.AUTO if size > 1 else Dim.STATIC for size in each.shape] for each in tensors]
    export(graph, [tensors], [shapes], lambda name: graph.get_parameter(name).detach(), weight_bits, path)
