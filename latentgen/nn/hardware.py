"""Which device to run on, in which precision, in how large batches, and on how many threads."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import TypeVar

import torch

from latentgen.errors import UserError

logger = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WORKERS = 4  # more would only wait for the interpreter
_BATCHES_FOR_WORKER = 4  # in one round, so that few workers wait for the slowest
_MEMORY_SHARE = 0.7  # of what is free; the rest is for fragmentation and other programs
_VOCABULARY_COPIES = 6  # of a step's probabilities, as they are restricted, tempered and summed
_CGROUP_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")
_CUDA_ARCHITECTURE = re.compile(r"(sm|compute)_(\d+)(\d)([af]?)")


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else a GPU that this build of PyTorch can run on, or else the CPU."""
    if name is None:
        return _default_device()
    try:
        device = torch.device(name)
        if device.type == "cuda" and torch.cuda.is_available() and (fault := _lack_of_kernels(device)):
            raise RuntimeError(fault)
        torch.empty(0, device=device)
        return device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(f"Device '{name}' cannot be used: {str(error).splitlines()[0]}") from None


def _default_device() -> torch.device:
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    if device.type != "cuda" or not (fault := _lack_of_kernels(device)):
        return device
    cards = (torch.device("cuda", index) for index in range(torch.cuda.device_count()))
    device = next((card for card in cards if not _lack_of_kernels(card)), torch.device("cpu"))
    logger.warning("Running on %s, because %s", device, fault)
    return device


def _lack_of_kernels(card: torch.device) -> str | None:
    """Why this build cannot run on a card, or None if it can. `torch.cuda.is_available` is true either way."""
    built = [found for name in torch.cuda.get_arch_list() if (found := _CUDA_ARCHITECTURE.fullmatch(name))]
    if not built:  # ROCm names its architectures otherwise
        return None
    capability = torch.cuda.get_device_capability(card)
    if any(_runs_on(capability, *architecture.groups()) for architecture in built):
        return None
    return (
        f"this build of PyTorch has no kernels for a card of compute capability {capability[0]}.{capability[1]}. "
        "To use the card, install a build for it from https://pytorch.org/get-started/locally/."
    )


def _runs_on(capability: tuple[int, int], kind: str, major: str, minor: str, suffix: str) -> bool:
    """Binary code runs on later cards of its own major version, PTX on any later card, and `a` code on one alone."""
    target = int(major), int(minor)
    if suffix == "a":
        return capability == target
    return capability >= target and (capability[0] == target[0] or (kind == "compute" and not suffix))


def free_memory(device: torch.device) -> int | None:
    """The bytes that torch could still allocate on a GPU, counting those in its cache. None for other devices."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    if device.type == "mps":
        return max(0, torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory())
    return None


def available_memory(device: torch.device) -> int:
    """In bytes. In a container, no more than its limit."""
    if (free := free_memory(device)) is not None:
        return free
    import psutil

    limits = (path.read_text().strip() for path in _CGROUP_LIMITS if path.is_file())
    return min([psutil.virtual_memory().available, *(int(limit) for limit in limits if limit.isdigit())])


def replies_that_fit(
    device: torch.device, most: int, *, weights: int, width: int, vocabulary: int, post_tokens: int, reply_tokens: int
) -> int:
    """How many replies, from 1 to `most`, a generator of this size can decode at once in the device's free memory."""
    if (free := free_memory(device)) is None:
        return most
    layers = weights / (28 * width**2)  # of an encoder-decoder; too many, since the embeddings are counted
    cache = 2 * 2 * layers * width * (post_tokens + reply_tokens)  # keys and values, and a copy to reorder them
    logits = vocabulary * (_VOCABULARY_COPIES + reply_tokens / 4)  # of a step, and of scoring a whole draft
    return max(1, min(most, int(_MEMORY_SHARE * free / (torch.float32.itemsize * (cache + logits)))))


def has_fast_bf16(device: torch.device) -> bool:
    """Emulated bf16 is several times slower than fp32, so it counts only where the hardware does it."""
    if device.type == "cuda":
        with torch.cuda.device(-1 if device.index is None else device.index):  # -1 keeps the current card
            return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu" or torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def in_batches(
    work: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item], size: int, workers: int
) -> Iterator[Result]:
    """The result for each item, in order."""
    if workers == 1 or 2 * len(items) <= size:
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
