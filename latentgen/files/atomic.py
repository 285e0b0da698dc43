"""Writing a file so that a crash or a full disk leaves the old one whole."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

PARTIAL_SUFFIX = ".partial"


def write_atomically(
    path: Path, content: bytes | memoryview | Iterable[bytes | memoryview], private: bool = False
) -> None:
    """Write a temporary file and rename it. A `private` one is readable only by its owner, from its creation."""
    mode = 0o600 if private else 0o666
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        partial.unlink(missing_ok=True)  # a leftover would keep its own mode
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines([content] if isinstance(content, bytes | memoryview) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: object, indent: int | None = 2, private: bool = False) -> None:
    write_atomically(path, (json.dumps(value, ensure_ascii=False, indent=indent) + "\n").encode(), private)
