"""Files as bytes, text and lines, whatever their encoding and whether or not they are gzipped."""

import gzip
import os
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import chardet

from latentgen.errors import UserError

StrPath = str | os.PathLike[str]

STANDARD_INPUT = "-"
_GZIP_SIGNATURE = b"\x1f\x8b"
# Among all that chardet knows, a few words of GBK pass for Korean, and chat such as "~{^o^~}" for HZ.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5", "cp932", "cp1251", "cp1252", "cp1254", "mac-roman"),
)
_LEAST_CONFIDENCE = 0.005  # below this, the bytes decode but are not language
_CHUNK = 1 << 20


def name_of(path: StrPath) -> str:
    """What messages call the file."""
    return "standard input" if os.fspath(path) == STANDARD_INPUT else os.fspath(path)


def local_path(path: StrPath) -> Path:
    """With `~` expanded. Unlike `Path.expanduser`, this leaves a name such as Excel's `~$book.xlsx` alone."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_bytes(path: StrPath) -> bytes:
    try:
        data = sys.stdin.buffer.read() if os.fspath(path) == STANDARD_INPUT else local_path(path).read_bytes()
        return gzip.decompress(data) if data.startswith(_GZIP_SIGNATURE) else data
    except FileNotFoundError:
        raise UserError(f"{name_of(path)}: there is no such file.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{name_of(path)}: the gzip file is damaged or incomplete ({error}).") from None
    except OSError as error:
        raise UserError(f"{name_of(path)}: cannot be read ({error.strerror}).") from None


def decode(data: bytes, name: str) -> str:
    # All the bytes are examined, since the first one beyond ASCII may come late.
    guess = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, no_match_encoding=None)
    encoding = guess["encoding"]
    if encoding is None or guess["confidence"] < _LEAST_CONFIDENCE:
        raise UserError(f"{name}: this is not a text file, or its encoding is damaged. Save it as UTF-8.")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{name}, line {line}: the text is not valid {encoding}. Is the file cut short?") from None


def iter_lines(text: str) -> Iterator[str]:
    """Only a line feed ends a line: `str.splitlines` would also cut at characters that chat can hold."""
    start = 0
    while start < len(text):  # in chunks, so that a big file is not in memory twice
        end = text.find("\n", start + _CHUNK) + 1 or len(text)
        yield from text[start:end].replace("\r\n", "\n").removesuffix("\n").split("\n")
        start = end


def read_text(path: StrPath) -> str:
    return decode(read_bytes(path), name_of(path))


def read_lines(path: StrPath) -> list[str]:
    """Every line, blank ones included."""
    return list(iter_lines(read_text(path)))
