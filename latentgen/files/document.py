from collections.abc import Callable
from functools import cached_property
from itertools import islice
from pathlib import PurePath

from latentgen.files.encoding import checked_encoding, decode
from latentgen.files.text import StrPath, iter_lines, name_of, read_bytes, unpack

_HEAD_LINES = 200
_HEAD_CHARACTERS = 1 << 20


class Document:
    """A file's content, read once (it may be a pipe), with the views of it that detect its format."""

    def __init__(self, path: StrPath, name: str | None = None, encoding: str | None = None) -> None:
        self.name = name or name_of(path)
        self.suffix = PurePath(self.name.lower().removesuffix(".gz")).suffix
        self._encoding = checked_encoding(encoding)
        stored = read_bytes(path)
        self.stored_size = len(stored)
        self.data = unpack(stored, self.name)  # for binary formats; it is freed once `text` is used
        self.signature = self.data[:8]

    @cached_property
    def text(self) -> str:
        text, self.data = decode(self.data, self.name, self._encoding), b""
        # With no line feed at all, these are the line ends that Excel for Mac writes.
        return text if "\n" in text else text.replace("\r", "\n")

    @cached_property
    def head(self) -> list[str]:
        """The first lines that are not blank, stripped."""
        lines = map(str.strip, iter_lines(self.text[:_HEAD_CHARACTERS]))
        return list(islice(filter(None, lines), _HEAD_LINES))

    def mostly(self, test: Callable[[str], object]) -> bool:
        """Whether more than half of the first lines pass the test."""
        return 2 * sum(bool(test(line)) for line in self.head) > len(self.head)
