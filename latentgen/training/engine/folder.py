"""Taking a folder to train in, and what may run out meanwhile."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from latentgen.errors import UserError
from latentgen.files.atomic import PARTIAL_SUFFIX
from latentgen.files.resource_errors import is_out_of_memory
from latentgen.files.versioned import holds_files
from latentgen.training.engine.checkpoint import CHECKPOINTS

TWO_STAGE = "two-stage"
_LOCK, _WRITTEN_TO = ".lock", ("", CHECKPOINTS, TWO_STAGE)


@contextmanager
def claim_folder(folder: Path, record: str) -> Iterator[None]:
    """Take a folder that is new, empty or has the file `record`, for this process alone."""
    if folder.is_file():
        raise UserError(f"{folder} is a file. Give --out a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / record).exists() and holds_files(folder):
        raise UserError(f"{folder} holds other files and no latentgen run. Give --out a new or empty folder.")
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another process is training in {folder}. Wait for it, or give another --out.") from None
    try:
        for leftover in (path for inside in _WRITTEN_TO for path in (folder / inside).glob(f".*{PARTIAL_SUFFIX}")):
            leftover.unlink()
        yield
    finally:
        lock.release()


@contextmanager
def explaining_lack_of_room(advice: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise UserError(f"The GPU ran out of memory. {advice}") from None
    except (MemoryError, RuntimeError, OSError) as error:
        if is_out_of_memory(error):
            raise UserError(f"The machine ran out of memory. {advice}") from None
        if not isinstance(error, OSError) or error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise UserError(
            f"Could not write {error.filename or 'to the run folder'}: {error.strerror}.\n"
            "The last checkpoint is intact. Make room, and the same command resumes."
        ) from None
