"""Files as bytes, text and lines, whatever their encoding and whether or not they are gzipped."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from latentgen.errors import UserError
from latentgen.files.atomic import write_atomically
from latentgen.files.encoding import decode
from latentgen.files.limits import check_unpacked_size

StrPath = str | os.PathLike[str]

STANDARD_INPUT = "-"
_GZIP_SIGNATURE = b"\x1f\x8b"
_CHUNK = 1 << 20


def name_of(path: StrPath) -> str:
    """Return the file's name for messages."""
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


def local_path(path: StrPath) -> Path:
    """Expand `~`. Unlike `Path.expanduser`, this leaves a name such as Excel's `~$book.xlsx` alone."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_bytes(path: StrPath) -> bytes:
    """The file as it is stored."""
    try:
        return sys.stdin.buffer.read() if os.fspath(path) == STANDARD_INPUT else local_path(path).read_bytes()
    except FileNotFoundError:
        raise UserError(f"{name_of(path)}: there is no such file.") from None
    except OSError as error:
        raise UserError(f"{name_of(path)}: cannot be read ({error.strerror}).") from None


def unpack(stored: bytes, name: str) -> bytes:
    """The content of a gzip file, or any other file as it is."""
    if not stored.startswith(_GZIP_SIGNATURE):
        return stored
    content = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(stored)) as file:
            while chunk := file.read(_CHUNK):
                content.write(chunk)
                check_unpacked_size(content.tell(), len(stored), name)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{name}: the gzip file is damaged or incomplete ({error}).") from None
    return content.getvalue()


def iter_lines(text: str) -> Iterator[str]:
    """Split at line feeds only: `str.splitlines` would also cut at characters that chat can hold."""
    start = 0
    while start < len(text):  # in chunks, so that a big file is not in memory twice
        end = text.find("\n", start + _CHUNK) + 1 or len(text)
        yield from text[start:end].replace("\r\n", "\n").removesuffix("\n").split("\n")
        start = end


def read_text(path: StrPath, encoding: str | None = None) -> str:
    return decode(unpack(read_bytes(path), name_of(path)), name_of(path), encoding)


def read_lines(path: StrPath, encoding: str | None = None) -> list[str]:
    """Every line, blank ones included."""
    return list(iter_lines(read_text(path, encoding)))


def write_text(path: StrPath, text: str) -> None:
    """Write a UTF-8 file atomically, making its folder if need be."""
    target = local_path(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, text.encode(errors="replace"))
    except OSError as error:
        raise UserError(f"{path}: the file cannot be written ({error.strerror}).") from None
