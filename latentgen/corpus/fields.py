"""Named fields from records or tables, for data that is not a corpus of replies."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from types import MappingProxyType
from typing import Any, NamedTuple

from latentgen.corpus.columns import HEADER_SEARCH, Columns, listed, plain_name
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.sources import Source, open_source
from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.formats import delimited
from latentgen.files.rows import Rows

Values = dict[str, Any]  # by role


class Fields(NamedTuple):
    names: Mapping[str, Sequence[str]]  # each role's usual names, the surest first
    needed: Sequence[str]
    advice: str  # on how to name the columns
    columns: Columns = MappingProxyType({})  # the user's own names or numbers

    def read(self, source: Source | Document, log: RowLog) -> Iterator[Values]:
        """Yield each row's values by role, without those that it lacks. A plain text file is read as a table."""
        for rows in source.parts if isinstance(source, Source) else delimited.read(source):
            yield from (self._records if rows.shape == "records" else self._table)(rows, log)

    def _records(self, rows: Rows, log: RowLog) -> Iterator[Values]:
        layouts: dict[tuple[Any, ...], dict[str, int]] = {}
        for value in log.follow(rows):
            is_array = isinstance(value, list) and rows.unit == "line" and not self._is_row(value)
            for record in map(self._as_mapping, value if is_array else [value]):
                if record is None:
                    raise log.error(f"expected an object with the keys {', '.join(self.needed)}")
                names = tuple(record)
                if names not in layouts:
                    if not layouts and (fault := self._fault(names)):
                        raise log.error(fault)
                    layouts[names] = self._layout(names)
                yield {role: record[names[position]] for role, position in layouts[names].items()}

    def _is_row(self, values: Sequence[Any]) -> bool:
        return len(values) == len(self.needed) and not any(isinstance(each, Mapping | list) for each in values[:1])

    def _as_mapping(self, record: Any) -> Mapping[Any, Any] | None:
        if hasattr(record, "_asdict"):
            return record._asdict()
        values = [record] if isinstance(record, str) else record
        if isinstance(values, list | tuple) and self._is_row(values):
            return dict(zip(self.needed, values, strict=True))
        return record if isinstance(record, Mapping) else None

    def _table(self, rows: Rows, log: RowLog) -> Iterator[Values]:
        filled = (cells for cells in log.follow(rows) if any(map(str.strip, cells)))
        if self.columns and all(name.isdecimal() and int(name) > 0 for name in self.columns.values()):
            header, layout = None, {role: int(name) - 1 for role, name in self.columns.items()}
        elif first := next(filled, None):
            place = log.place
            header = next((row for row in chain([first], islice(filled, HEADER_SEARCH)) if not self._fault(row)), None)
            if header is None:
                raise UserError(f"{place}: {self._fault(first)}.")
            layout = self._layout(header)
        else:
            return
        for cells in filled:
            if header and any(map(str.strip, cells[len(header) :])):
                raise log.error("the row has more cells than the header. Put quotes around a text with a separator")
            if cells != header:  # files that were joined repeat it
                yield {role: log.unless_error(cells[place]) for role, place in layout.items() if place < len(cells)}

    def _layout(self, names: Sequence[object]) -> dict[str, int]:
        """The position of each role that these columns have."""
        plain = [plain_name(name) for name in names]
        layout = {
            role: plain.index(plain_name(name)) for role, name in self.columns.items() if plain_name(name) in plain
        }
        for role, usual in self.names.items():
            free = [plain.index(name) for name in usual if name in plain and plain.index(name) not in layout.values()]
            if free and role not in self.columns:
                layout[role] = free[0]
        return layout

    def _fault(self, names: Sequence[object]) -> str | None:
        layout, plain = self._layout(names), [plain_name(name) for name in names]
        if missing := [self.columns.get(role, role) for role in (*self.columns, *self.needed) if role not in layout]:
            return f"found no '{missing[0]}' column among {listed(names)}. {self.advice}"
        if repeated := [names[position] for position in layout.values() if plain.count(plain[position]) > 1]:
            return f"there is more than one column '{repeated[0]}'"
        return None


def open_fields(data: Any, encoding: str | None = None) -> list[Source | Document]:
    """Open files, Hub names, a `datasets.Dataset`, a data frame or a list of rows."""
    if hasattr(data, "iloc"):  # pandas, whose frames iterate over their column names
        data = data.to_dict("records")
    if not isinstance(data, Iterable | os.PathLike):
        raise UserError(f"Cannot read rows from {type(data).__name__}. Give a path or a list of rows.")
    items = list(data) if isinstance(data, list | tuple) else []
    sources = items if items and all(isinstance(item, str | os.PathLike) for item in items) else [data]
    return [open_source(source, {}, least_tabbed_lines=1, encoding=encoding) for source in sources]
