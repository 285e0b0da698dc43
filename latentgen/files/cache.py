"""A disk cache for slow results, keyed by a hash of their inputs."""

import hashlib
import io
import json
import logging
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import platformdirs

from latentgen.files.atomic import write_atomically

if TYPE_CHECKING:
    import pyarrow

logger = logging.getLogger(__name__)


@cache
def code_digest(*packages: str) -> str:
    """Hash the source code of these subpackages, for the cache key of a result that depends on them."""
    root = Path(__file__).parents[1]
    files = sorted(file for package in packages for file in (root / package).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def cache_path(kind: str, inputs: Sequence[Any], suffix: str) -> Path:
    key = json.dumps(inputs, default=lambda array: hashlib.sha256(array.tobytes()).hexdigest())
    folder = Path(os.environ.get("LATENTGEN_CACHE") or platformdirs.user_cache_dir("latentgen"))
    return folder / f"{kind}-{hashlib.sha256(key.encode()).hexdigest()[:32]}{suffix}"


def store(path: Path, content: bytes | memoryview) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the corpus's text
        write_atomically(path, content, private=True)
    except OSError as error:
        logger.warning("A result could not be cached (%s). Set LATENTGEN_CACHE to a folder with room.", error)


def cached_array(kind: str, inputs: Sequence[Any], make: Callable[[], np.ndarray]) -> np.ndarray:
    path = cache_path(kind, inputs, ".npy")
    try:
        return np.load(path)
    except (OSError, ValueError, EOFError):  # absent or damaged: either way it can be made again
        array = make()
    content = io.BytesIO()
    np.save(content, array)
    store(path, content.getvalue())
    return array


def cached_table(kind: str, inputs: Sequence[Any], make: Callable[[], "pyarrow.Table"]) -> "pyarrow.Table":
    """Cache `make()` as a memory-mapped file, so that processes share it and only what is used takes memory."""
    import pyarrow as pa

    def mapped() -> pa.Table | None:
        try:
            table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
            table.validate(full=True)
        except (OSError, pa.ArrowException):  # absent or damaged: either way it can be made again
            return None
        return table

    path = cache_path(kind, inputs, ".arrow")
    if (table := mapped()) is None:
        made, content = make(), pa.BufferOutputStream()
        with pa.ipc.new_file(content, made.schema) as writer:
            writer.write_table(made)
        store(path, memoryview(content.getvalue()))
        table = mapped() or made
        del made, content, writer
        pa.default_memory_pool().release_unused()
    return table
