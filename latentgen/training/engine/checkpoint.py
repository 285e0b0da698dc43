"""A stage's state in one file, which is replaced whole or not at all. Its best weights are in the model's file."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from torch import Tensor

from latentgen.files.versioned import reading
from latentgen.storage.migration import upgrade_checkpoint
from latentgen.storage.weights import read_tensors, with_prefix, write_tensors
from latentgen.training.engine.task import Task

CHECKPOINTS = "checkpoint"


@dataclass
class Cursor:
    """Where a stage stands. Batches and random numbers are functions of this and the seed."""

    step: int = 0
    epoch: int = 0
    batch: int = 0
    seconds: float = 0.0
    validations: int = 0
    validated_step: int = 0
    validation_seconds: float = 0.0  # of the latest, to leave time for the last
    best: list[float] = field(default_factory=list)  # [not collapsed, score] of the weights that are kept
    best_step: int = 0
    dev_size: list[int] = field(default_factory=list)  # what `best` was measured on, which the device can change


def checkpoint_path(folder: Path, name: str) -> Path:
    return folder / CHECKPOINTS / f"{name}.safetensors"


def drop_checkpoint(folder: Path, name: str) -> None:
    checkpoint_path(folder, name).unlink(missing_ok=True)
    with suppress(OSError):  # absent, or in use by a later stage
        (folder / CHECKPOINTS).rmdir()


def save_checkpoint(path: Path, task: Task, cursor: Cursor) -> None:
    tensors = {f"now/{name}": tensor for name, tensor in task.modules.state_dict().items()}
    for number, optimizer in enumerate(task.optimizers):
        for parameter, state in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer{number}/{parameter}/{name}": tensor for name, tensor in state.items()}
    path.parent.mkdir(exist_ok=True)
    write_tensors(path, tensors, json.dumps(asdict(cursor)))


def load_checkpoint(path: Path, task: Task) -> tuple[Cursor, dict[str, Tensor]]:
    """Put the stage back as it was. Returns its cursor, and any best weights that have yet to be published."""
    stored, note = read_tensors(path)
    tensors, best = upgrade_checkpoint(stored)
    with reading(path):
        task.modules.load_state_dict(with_prefix(tensors, "now/"))
        for number, optimizer in enumerate(task.optimizers):
            state: dict[int, dict[str, Tensor]] = {}
            for key, tensor in with_prefix(tensors, f"optimizer{number}/").items():
                parameter, name = key.split("/")
                state.setdefault(int(parameter), {})[name] = tensor.clone()
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        return Cursor(**json.loads(note)), best
