"""Exported graphs: which precision they take, and the cache that they are kept in."""

import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, get_args

import torch
from filelock import FileLock, Timeout

from latentgen.errors import UserError
from latentgen.files.cache import cache_path, code_digest

logger = logging.getLogger(__name__)

Runtime = Literal["auto", "eager", "fp32", "int8"]
_GRAPH, _REFUSAL = "graph.onnx", "refusal.txt"
_MOST_CACHED_BYTES = 12e9


class NotExportableError(Exception):
    """The model cannot be exported, or its export gives other results."""


@contextmanager
def refusing() -> Iterator[None]:
    """Take any failure for a model that cannot be exported, unless it is the machine's, which may pass."""
    try:
        yield
    except (OSError, MemoryError):
        raise
    except Exception as error:  # each family fails in its own way
        raise NotExportableError(str(error.__cause__ or error).strip().partition("\n")[0]) from error


def choose_runtime(name: str | None, device: torch.device) -> Runtime:
    """The one that is named, or else that of LATENTGEN_RUNTIME. Only a CPU runs exported graphs."""
    name = name or os.environ.get("LATENTGEN_RUNTIME") or "auto"
    if not (known := [each for each in get_args(Runtime) if each == name]):
        raise UserError(f"The runtime must be one of {', '.join(get_args(Runtime))}, not '{name}'.")
    return known[0] if device.type == "cpu" else "eager"


def weight_bits() -> int:
    """An x86 processor without VNNI adds pairs of products in 16 bits, which 8 would overflow."""
    has = torch.cpu.get_capabilities()
    return 7 if has.get("avx") and not (has.get("avx_vnni") or has.get("avx512_vnni")) else 8


def open_session(graph: Path | bytes, threads: int | None = None) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads or torch.get_num_threads(), 4
    options.enable_mem_pattern = False  # shapes seldom repeat
    options.add_session_config_entry("session.force_spinning_stop", "1")  # between steps, torch needs the cores
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def cached_session(key: Sequence[Any], export: Callable[[Path], None]) -> Any:
    """Open the graph that `export` writes. It is called once for a `key`, and its refusal is remembered too."""
    folder = cache_path("exported", [*key, code_digest("runtimes/graphs")], "")
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _lock(folder):
            with suppress(Exception):  # absent or damaged; onnxruntime's errors share no base
                os.utime(folder)
                return open_session(folder / _GRAPH)
            if not (folder / _REFUSAL).is_file():
                _fill(folder, export)
            if (folder / _REFUSAL).is_file():
                raise NotExportableError((folder / _REFUSAL).read_text("utf-8"))
            return open_session(folder / _GRAPH)
    except OSError as error:
        raise NotExportableError(f"{error}. Set LATENTGEN_CACHE to a folder with room") from None


def _lock(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"))


def _fill(folder: Path, export: Callable[[Path], None]) -> None:
    _evict(folder.parent)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with tempfile.TemporaryDirectory(dir=folder) as partial:
        try:
            export(Path(partial, _GRAPH))
        except NotExportableError as error:
            (folder / _REFUSAL).write_text(str(error), "utf-8")
            return
        for file in sorted(Path(partial).iterdir(), key=lambda file: file.name == _GRAPH):
            file.rename(folder / file.name)


def _evict(cache: Path) -> None:
    """Delete the exports that were used longest ago, down to the limit. One that is being written or opened stays."""
    total = 0
    with suppress(FileNotFoundError):  # another process is doing the same
        for folder in sorted(cache.glob("exported-*/"), key=lambda folder: -folder.stat().st_mtime):
            total += sum(file.stat().st_size for file in folder.rglob("*"))
            if total > _MOST_CACHED_BYTES:
                with suppress(Timeout), _lock(folder).acquire(blocking=False):
                    shutil.rmtree(folder, ignore_errors=True)
