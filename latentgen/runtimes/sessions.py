"""Exported graphs: which precision they take, and the cache that they are kept in."""

import gc
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

import torch
from filelock import FileLock, Timeout

from latentgen.errors import UserError
from latentgen.files.atomic import PARTIAL_SUFFIX, write_atomically
from latentgen.files.cache import cache_path, code_digest
from latentgen.files.resource_errors import is_out_of_memory

Runtime = Literal["auto", "eager", "fp32", "int8"]
Opened = TypeVar("Opened")
_GRAPH, _REFUSAL = "graph.onnx", "refusal.txt"
_MOST_CACHED_BYTES = 12e9
_LEAST_PARAMETERS = 20e6  # a smaller pretrained model would never win back the time of its export
PORTABLE_BITS = 7  # of weights, which every processor can take
_LIBRARIES = "latentgen", "onnxruntime", "onnxscript", "torch", "transformers"


class NotExportableError(Exception):
    """The model cannot be exported, or its export gives other results."""


@contextmanager
def refusing() -> Iterator[None]:
    """Turn a failure into `NotExportableError`, unless it may be temporary, as a lack of room or of a package is."""
    try:
        yield
    except (OSError, ImportError, UserError, NotExportableError):
        raise
    except Exception as error:  # each family fails in its own way
        if is_out_of_memory(error):
            raise MemoryError(str(error)) from error
        raise NotExportableError(str(error.__cause__ or error).strip().partition("\n")[0]) from error


def choose_runtime(name: str | None, device: torch.device) -> Runtime:
    """The one that is named, or else that of LATENTGEN_RUNTIME. Only a CPU runs exported graphs."""
    name = name or os.environ.get("LATENTGEN_RUNTIME") or "auto"
    if not (known := [each for each in get_args(Runtime) if each == name]):
        raise UserError(f"The runtime must be one of {', '.join(get_args(Runtime))}, not '{name}'.")
    return known[0] if device.type == "cpu" else "eager"


def is_worth_exporting(runtime: Runtime, parameters: int) -> bool:
    return parameters >= _LEAST_PARAMETERS if runtime == "auto" else runtime != "eager"


def weight_bits() -> int:
    """An x86 processor without VNNI adds pairs of products in 16 bits, which 8-bit weights would overflow."""
    has = torch.cpu.get_capabilities()
    return PORTABLE_BITS if has.get("avx") and not (has.get("avx_vnni") or has.get("avx512_vnni")) else 8


def weights_digest(weights: Mapping[str, torch.Tensor]) -> list[str]:
    return [hashlib.sha256(weights[name].float().numpy().data).hexdigest() for name in sorted(weights)]


def open_session(graph: Path, threads: int | None = None) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads or torch.get_num_threads(), 4
    options.enable_mem_pattern = False  # shapes seldom repeat
    options.add_session_config_entry("session.force_spinning_stop", "1")  # between steps, torch needs the cores
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def cached_graph(key: Sequence[Any], export: Callable[[Path], None], open_graph: Callable[[Path], Opened]) -> Opened:
    """Open the graph that `export` writes. It is called once for a `key`, and its refusal is remembered too."""
    folder = cache_path("exported", [*key, code_digest("runtimes"), *map(version, _LIBRARIES)], "")
    try:
        if session := _stored(folder, open_graph):  # with no lock, so that a read-only cache works
            return session
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _lock(folder):
            if session := _stored(folder, open_graph):  # another process has just made it
                return session
            _fill(folder, export)
            _evict(folder)
            return _stored(folder, open_graph) or open_graph(folder / _GRAPH)
    except OSError as error:
        raise NotExportableError(f"{error}. Set LATENTGEN_CACHE to a folder with room") from None


def _stored(folder: Path, open_graph: Callable[[Path], Opened]) -> Opened | None:
    """None if the export is absent or damaged."""
    if (folder / _REFUSAL).is_file():
        raise NotExportableError(f"{(folder / _REFUSAL).read_text('utf-8')}. Delete {folder} to try again")
    if not (folder / _GRAPH).is_file():
        return None
    with suppress(OSError):
        os.utime(folder)
    with suppress(NotExportableError), refusing():
        return open_graph(folder / _GRAPH)
    return None


def _lock(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"))


def _fill(folder: Path, export: Callable[[Path], None]) -> None:
    """The folder appears only when it is whole."""
    partial = folder.with_suffix(PARTIAL_SUFFIX)
    shutil.rmtree(partial, ignore_errors=True)  # of an export that was killed
    partial.mkdir(mode=0o700)
    try:
        export(partial / _GRAPH)
        shutil.rmtree(folder, ignore_errors=True)
        partial.rename(folder)
    except NotExportableError as error:
        folder.mkdir(mode=0o700, exist_ok=True)
        write_atomically(folder / _REFUSAL, str(error).encode(), private=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        gc.collect()  # the exporter's cycles hold every weight


def _evict(newest: Path) -> None:
    """Delete the exports that were used longest ago, down to the limit. One that is being written stays."""
    total, others = 0, (folder for folder in newest.parent.glob("exported-*/") if folder != newest)
    with suppress(FileNotFoundError):  # another process is doing the same
        for place, folder in enumerate(sorted(others, key=lambda folder: -folder.stat().st_mtime)):
            total += sum(file.stat().st_size for file in folder.iterdir())
            if place and total > _MOST_CACHED_BYTES:  # the latest may be this encoder's generator
                with suppress(Timeout), _lock(folder).acquire(blocking=False):
                    shutil.rmtree(folder, ignore_errors=True)
