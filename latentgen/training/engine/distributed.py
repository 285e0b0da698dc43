"""The processes that train together: one, or those that `torchrun` or `accelerate launch` has started."""

import atexit
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from itertools import chain, pairwise
from typing import Any, TypeVar

import torch
from torch import distributed, nn

from latentgen.errors import UserError

Item = TypeVar("Item")

_PATIENCE = timedelta(hours=24)  # the others wait while the main process prepares the corpus
_LOST_PEER = ("Connection closed by peer", "Connection reset by peer", "Broken pipe")


class DistributedContext:
    """A process that works alone. The main process is the one that writes files."""

    rank, size = 0, 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def gather(self, own: Item) -> list[Item]:
        """What each process gave, by rank, once all have."""
        return [own]

    @contextmanager
    def parallel(self, module: nn.Module) -> Iterator[nn.Module]:
        """`module`, with its gradients averaged over the processes."""
        yield module

    def accumulating(self, module: nn.Module) -> AbstractContextManager:
        """A pass whose gradients stay with this process for now."""
        return nullcontext()

    def parts(self, count: int, passes: int = 1) -> list[slice]:
        """This process's parts of `count` items. Each item is in one part of one process; a part may be empty."""
        cuts = [count * cut // (self.size * passes) for cut in range(self.size * passes + 1)]
        return [slice(*ends) for ends in pairwise(cuts)][self.rank :: self.size]

    def share(self, work: Callable[[Sequence[Any]], Sequence[Item]], items: Sequence[Any]) -> list[Item]:
        """The results of `work` on all the items, in order, with each item done by one process."""
        own = items[self.parts(len(items))[0]]
        return list(chain.from_iterable(self.gather(work(own) if own else [])))

    @contextmanager
    def main_first(self) -> Iterator[None]:
        """So that only the main process fills a cache, or meets a user's mistake."""
        if not self.is_main:
            self.gather(None)
        yield
        if self.is_main:
            self.gather(None)


class _Accelerated(DistributedContext):
    def __init__(self, on_cpu: bool) -> None:
        from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs

        handlers = [
            InitProcessGroupKwargs(backend="gloo" if on_cpu else None, timeout=_PATIENCE),
            DistributedDataParallelKwargs(find_unused_parameters=True),  # a pretrained model may have spare weights
        ]
        self.accelerator = Accelerator(cpu=on_cpu, mixed_precision="no", kwargs_handlers=handlers)
        self.rank, self.size = self.accelerator.process_index, self.accelerator.num_processes

    def gather(self, own: Item) -> list[Item]:
        from accelerate.utils import gather_object

        return gather_object([own])

    @contextmanager
    def parallel(self, module: nn.Module) -> Iterator[nn.Module]:
        yield self.accelerator.prepare_model(module)
        self.accelerator.free_memory()

    def accumulating(self, module: nn.Module) -> AbstractContextManager:
        return self.accelerator.no_sync(module)


@contextmanager
def init_distributed(device: torch.device) -> Iterator[tuple[DistributedContext, torch.device]]:
    """The processes, and this one's device."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield DistributedContext(), device
        return
    if device.index is not None:
        raise UserError(f"Several processes cannot all use {device}. Choose their cards with CUDA_VISIBLE_DEVICES.")
    processes, package = _Accelerated(device.type == "cpu"), logging.getLogger("latentgen")
    atexit.register(_destroy_group)
    if not processes.is_main:
        package.setLevel(logging.ERROR)
    try:
        yield processes, device if device.type == "cpu" else processes.accelerator.device
    except RuntimeError as error:
        if isinstance(error, distributed.DistError) or any(sign in str(error) for sign in _LOST_PEER):
            raise UserError("Another process of this run has stopped. The same command resumes.") from None
        raise
    finally:
        package.setLevel(logging.NOTSET)


def _destroy_group() -> None:
    if distributed.is_initialized() and distributed.get_backend() == "gloo":  # NCCL would wait for a lost process
        distributed.destroy_process_group()
