"""Files as bytes, text and lines, whatever their encoding and whether or not they are gzipped."""

import gzip
import os
import sys
import zlib
from pathlib import Path

import chardet

from latentgen.errors import UserError

StrPath = str | os.PathLike[str]

STANDARD_INPUT = "-"
_GZIP_SIGNATURE = b"\x1f\x8b"
# These are spelt in plain ASCII, so chat such as "~{^o^~}" could be taken for them.
_ESCAPE_ENCODINGS = ("hz", "utf-7")


def name_of(path: StrPath) -> str:
    """What messages call the file."""
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


def read_bytes(path: StrPath) -> bytes:
    try:
        data = sys.stdin.buffer.read() if os.fspath(path) == STANDARD_INPUT else Path(path).expanduser().read_bytes()
        return gzip.decompress(data) if data.startswith(_GZIP_SIGNATURE) else data
    except FileNotFoundError:
        raise UserError(f"{name_of(path)}: there is no such file.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{name_of(path)}: the gzip file is damaged or incomplete ({error}).") from None
    except OSError as error:
        raise UserError(f"{name_of(path)}: cannot be read ({error.strerror}).") from None


def decode(data: bytes, name: str) -> str:
    # All the bytes are examined, since the first one beyond ASCII may come late.
    encoding = chardet.detect(
        data, max_bytes=len(data) + 1, prefer_superset=True, exclude_encodings=_ESCAPE_ENCODINGS, no_match_encoding=None
    )["encoding"]
    if encoding is None:
        raise UserError(f"{name}: this is not a text file, or its encoding is damaged. Save it as UTF-8.")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{name}, line {line}: the text is not valid {encoding}. Is the file cut short?") from None


def split_lines(text: str) -> list[str]:
    """Only a line feed ends a line: `str.splitlines` would also cut at characters that chat can hold."""
    lines = text.replace("\r\n", "\n").split("\n")
    return lines if lines[-1] else lines[:-1]


def read_text(path: StrPath) -> str:
    return decode(read_bytes(path), name_of(path))


def read_lines(path: StrPath) -> list[str]:
    """Every line, blank ones included."""
    return split_lines(read_text(path))
