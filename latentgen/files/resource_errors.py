"""Recognising out-of-memory and missing-package errors, so that they are not blamed on the file being opened."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager

from latentgen.errors import UserError

# Torch's CPU and MPS allocators raise a plain RuntimeError, and safetensors passes on the system's words.
_NO_MEMORY = re.compile(
    r"(can't|cannot|failed to) allocate memory|out of memory|not enough memory|bad_alloc|paging file is too small",
    re.IGNORECASE,
)


def is_out_of_memory(error: BaseException) -> bool:
    """Whether this error, or one that it was raised from, is a lack of memory on the host or a GPU."""
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":  # torch is not imported here
        return True
    if isinstance(error, OSError) and error.errno == errno.ENOMEM:
        return True
    is_native = isinstance(error, RuntimeError | OSError) or type(error).__module__.startswith("onnxruntime")
    if is_native and _NO_MEMORY.search(str(error)):
        return True
    return error.__cause__ is not None and is_out_of_memory(error.__cause__)


@contextmanager
def report_resource_errors(opened: object) -> Iterator[None]:
    """Report a lack of memory or of a package as a `UserError`. `opened` names what was being opened."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        if is_out_of_memory(error):
            advice = "Close other programs, or use a device with more memory."
            raise UserError(f"There is not enough memory to open {opened}. {advice}") from None
        if isinstance(error, ImportError):
            reason = " ".join(str(error).split())
            raise UserError(f"Opening {opened} needs a package that is missing or broken.\n{reason}") from None
        raise
