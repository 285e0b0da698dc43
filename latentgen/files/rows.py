from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any, Literal

Numbered = Iterator[tuple[int, Any]]


@dataclass(frozen=True)
class Rows:
    """The rows of a file, or of one of its sheets or splits, with the numbers that messages call them by."""

    name: str
    unit: Literal["line", "row", "item"]
    read: Callable[[], Numbered]  # rows of cells can be read again and again; records only once
    # Records are dicts and lists. The others are lists of cells: a table has a header, and tabbed text may have none.
    shape: Literal["records", "table", "tabbed"] = "records"
    section: str | None = None  # the sheet or split

    @classmethod
    def of(cls, name: str, items: Iterable[Any], section: str | None = None) -> "Rows":
        return cls(name, "item", lambda: enumerate(items, 1), section=section)

    def peek(self, count: int) -> tuple[list[Any], "Rows"]:
        """Return the first rows, and rows that still start with them. Nothing is parsed twice."""
        numbered = self.read()
        start = list(islice(numbered, count))
        return [row for _, row in start], replace(self, read=lambda: chain(start, numbered))

    @property
    def title(self) -> str:
        return self.name if self.section is None else f"{self.name}#{self.section}"
