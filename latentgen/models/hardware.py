"""Which device to run on, in which precision, and on how many threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import TypeVar

import torch

from latentgen.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WORKERS = 4  # more would only wait for the interpreter
_BATCHES_FOR_WORKER = 4  # in one round, so that few workers wait for the slowest


def choose_device(name: str | None = None) -> torch.device:
    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        torch.empty(0, device=name)
        return torch.device(name)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(f"Device '{name}' cannot be used: {str(error).splitlines()[0]}") from None


def has_fast_bf16(device: torch.device) -> bool:
    """Emulated bf16 is several times slower than fp32, so it counts only where the hardware does it."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu" or torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def in_batches(
    work: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item], size: int, device: torch.device
) -> Iterator[Result]:
    """The result for each item, in order."""
    workers = worker_count(device) if 2 * len(items) > size else 1
    if workers == 1:
        for start in range(0, len(items), size):
            yield from work(items[start : start + size])
        return
    in_round = size * workers * _BATCHES_FOR_WORKER
    for start in range(0, len(items), in_round):
        count = min(in_round, len(items) - start)
        batches = min(count, workers * -(-count // (size * workers)))
        cuts = [start + count * cut // batches for cut in range(batches + 1)]
        with worker_pool(workers) as pool:
            results = list(pool.map(work, (items[low:high] for low, high in pairwise(cuts))))
        yield from chain.from_iterable(results)


def worker_count(device: torch.device) -> int:
    """A decoding step is too small to share well among cores, so on a CPU each core takes batches of its own."""
    return min(torch.get_num_threads(), _MOST_WORKERS) if device.type == "cpu" else 1


@contextmanager
def worker_pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    """Threads that share torch's among them."""
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(workers, "batch", _use_threads, (threads // workers,)) as pool:
            yield pool
    finally:
        torch.set_num_threads(threads)  # the workers' number also became that of any later thread


def _use_threads(count: int) -> None:
    torch.get_num_threads()  # a thread's first use takes the process's number, and would undo the next line
    torch.set_num_threads(count)
