"""Tracking the current row for error messages, and counting the rows that were skipped or cut."""

import logging
from collections import Counter
from collections.abc import Iterator
from typing import Any

from latentgen.errors import UserError
from latentgen.files.rows import Rows

logger = logging.getLogger(__name__)

# What Excel shows, and writes to CSV, where a formula failed. A reply that starts with "-" or "=" becomes #NAME?.
EXCEL_ERRORS = frozenset("#NAME? #N/A #VALUE! #REF! #DIV/0! #NUM! #NULL! #SPILL! #CALC! #ERROR!".split())
_ERROR_CELL = "skipped an Excel error cell in {}"


class RowLog:
    def __init__(self) -> None:
        self._title, self._unit, self.number = "", "", 0
        self._counts: Counter[str] = Counter()
        self._firsts: dict[str, str] = {}
        self._last_counted: dict[str, tuple[str, int]] = {}
        self.first_cause: str | None = None

    def follow(self, rows: Rows) -> Iterator[Any]:
        """Yield the rows, keeping `place` at the latest one."""
        title = rows.title
        for number, row in rows.read():
            self._title, self._unit, self.number = title, rows.unit, number
            yield row

    @property
    def place(self) -> str:
        return f"{self._title}, {self._unit} {self.number}"

    @property
    def faulty_rows(self) -> int:
        return self._counts.total()

    def error(self, cause: str) -> UserError:
        return UserError(f"{self.place}: {cause}.")

    def skip(self, kind: str, detail: str = "") -> None:
        """Count this row as one that was left out. `kind` follows "rows", as in "with no reply"."""
        if self._last_counted.get(_ERROR_CELL) != (self._title, self.number):
            self._count(f"skipped {{}} {kind}", detail)
        self.first_cause = self.first_cause or f"{self.place}: {detail or f'a row {kind}'}"

    def cut(self, kind: str) -> None:
        """Count this row as one that was kept in part."""
        self._count(f"cut {{}} {kind}", "")

    def unless_error(self, cell: str) -> str:
        """Return the cell, or "" if it holds an Excel error, which is counted."""
        if cell.strip() not in EXCEL_ERRORS:
            return cell
        self._count(_ERROR_CELL, cell.strip())
        return ""

    def report(self) -> None:
        for fault, count in self._counts.items():
            rows = "1 row" if count == 1 else f"{count:,} rows"
            logger.warning("Warning: %s, first at %s.", fault.format(rows), self._firsts[fault])

    def _count(self, fault: str, detail: str) -> None:
        if self._last_counted.get(fault) == (self._title, self.number):
            return
        self._last_counted[fault] = (self._title, self.number)
        self._counts[fault] += 1
        self._firsts.setdefault(fault, f"{self.place}: {detail}" if detail else self.place)
