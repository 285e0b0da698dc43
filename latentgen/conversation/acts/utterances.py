"""Utterances and their labels, from any file or list of rows."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from latentgen.corpus.columns import Columns, plain_name
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.sources import Source, open_source
from latentgen.corpus.turns import clean_text, legible
from latentgen.errors import UserError
from latentgen.files.formats import delimited
from latentgen.files.rows import Rows
from latentgen.files.text import iter_lines

WINDOW = 3  # utterances that the contextual LSTM reads, with the one that it tags

# Each role's names, the surest first.
_NAMES = {
    "text": "text utterance sentence message query question example input post content 文本 句子 metin".split(),
    "act": "act dialogueact dialogact acttag labeltext label intent category class tag 标签 意图 类别 etiket".split(),
    "dialogue": "dialogue dialogueid dialog dialogid conversation conversationid".split(),
}
_USAGE = "--columns text=NAME,act=NAME"
_HEADER_SEARCH = 20  # filled rows; titles and notes may stand above the header

Cells = dict[str, Any]  # by role


class Utterance(NamedTuple):
    text: str
    act: str = ""
    context: tuple[str, ...] = ()  # the rows just before it in its dialogue, oldest first


def read_utterances(data: Any, columns: Columns | None = None, *, labelled: bool = True) -> list[Utterance]:
    """`data` is files, Hub names, a `datasets.Dataset`, a data frame, or rows: dicts or (text, act) pairs."""
    columns = {role: str(name) for role, name in (columns or {}).items()}
    if unknown := [role for role in columns if role not in _NAMES]:
        raise UserError(f"--columns has no role '{unknown[0]}'. Choose from: {', '.join(_NAMES)}.")
    needed = ("text", "act") if labelled else ("text",)
    log, utterances = RowLog(), []
    for source in _sources(data):
        opened = open_source(source, {}, least_tabbed_lines=1)
        if isinstance(opened, Source):
            found = [row for rows in opened.parts for row in _utterances(rows, columns, needed, log)]
        elif labelled or columns:
            found = list(_utterances(delimited.read(opened)[0], columns, needed, log))
        else:
            found = [Utterance(legible(line)) for line in iter_lines(opened.text)]
        if not found:
            cause = f" {log.first_cause}." if log.first_cause else ""
            raise UserError(f"{opened.name}: there are no {'labelled ' * labelled}utterances.{cause}")
        utterances += found
    log.report()
    return utterances


def parse_columns(text: str | None) -> dict[str, str] | None:
    """The value of `--columns text=NAME,act=NAME`."""
    if text is None:
        return None
    entries = [entry.partition("=") for entry in text.split(",")]
    if not all(name.strip() for _, _, name in entries):
        raise UserError(f"Cannot read --columns '{text}'. Write {_USAGE}.")
    return {role.strip().lower(): name.strip() for role, _, name in entries}


def _sources(data: Any) -> list[Any]:
    if hasattr(data, "iloc"):  # pandas
        return [data.to_dict("records")]
    if not isinstance(data, Iterable | os.PathLike):
        raise UserError(f"Cannot read utterances from {type(data).__name__}. Give a path or a list of rows.")
    if isinstance(data, list | tuple) and data and all(isinstance(item, str | os.PathLike) for item in data):
        return list(data)
    return [data]


def _utterances(rows: Rows, columns: Columns, needed: Sequence[str], log: RowLog) -> Iterator[Utterance]:
    read = _record_cells if rows.shape == "records" else _table_cells
    dialogue, context = "", tuple[str, ...]()
    for cells in read(rows, columns, needed, log):
        values = {role: clean_text(cell, log) for role, cell in cells.items()}
        if missing := [role for role in needed if not values.get(role)]:
            log.skip(f"with no {missing[0]}")
            continue
        if not dialogue or values.get("dialogue") != dialogue:
            dialogue, context = values.get("dialogue", ""), ()
        yield Utterance(values["text"], values.get("act", ""), context)
        context = (*context, values["text"])[1 - WINDOW :]


def _record_cells(rows: Rows, columns: Columns, needed: Sequence[str], log: RowLog) -> Iterator[Cells]:
    layouts: dict[tuple[Any, ...], dict[str, int]] = {}
    for value in log.follow(rows):
        is_array = isinstance(value, list) and rows.unit == "line" and not all(isinstance(x, str) for x in value)
        for record in value if is_array else [value]:
            if isinstance(record, list | tuple) and len(record) == 2:
                record = dict(zip(("text", "act"), record, strict=True))
            if not isinstance(record, Mapping):
                raise log.error('expected a row such as {"text": "Hello", "act": "OC"}')
            names = tuple(record)
            if names not in layouts:
                layout = _layout(names, columns)
                if not layouts and (fault := _fault(names, layout, columns, needed)):
                    raise log.error(fault)
                layouts[names] = layout
            yield {role: record[names[position]] for role, position in layouts[names].items()}


def _table_cells(rows: Rows, columns: Columns, needed: Sequence[str], log: RowLog) -> Iterator[Cells]:
    filled = (cells for cells in log.follow(rows) if any(map(str.strip, cells)))
    if columns and all(name.isdecimal() and int(name) > 0 for name in columns.values()):
        header, layout = None, {role: int(name) - 1 for role, name in columns.items()}
    elif first := next(filled, None):
        place = log.place
        for header in chain([first], islice(filled, _HEADER_SEARCH)):
            layout = _layout(header, columns)
            if not _fault(header, layout, columns, needed):
                break
        else:
            fault = _fault(first, _layout(first, columns), columns, needed)
            raise UserError(f"{place}: {fault}, or without a header, --columns text=1,act=2.")
    else:
        return
    for cells in filled:
        if header and any(map(str.strip, cells[len(header) :])):
            raise log.error("the row has more cells than the header. Put quotes around a text that holds a separator")
        if cells != header:  # files that were joined repeat it
            yield {role: cells[position] for role, position in layout.items() if position < len(cells)}


def _layout(names: Sequence[object], columns: Columns) -> dict[str, int]:
    """The position of each role that these columns have."""
    plain = [plain_name(name) for name in names]
    layout = {role: plain.index(plain_name(name)) for role, name in columns.items() if plain_name(name) in plain}
    for role, usual in _NAMES.items():
        free = [plain.index(name) for name in usual if name in plain and plain.index(name) not in layout.values()]
        if free and role not in columns:
            layout[role] = free[0]
    return layout


def _fault(names: Sequence[object], layout: Mapping[str, int], columns: Columns, needed: Sequence[str]) -> str | None:
    missing = [columns.get(role, role) for role in (*columns, *needed) if role not in layout]
    if not missing:
        return None
    shown = ", ".join(repr(str(name).strip()[:40]) for name in names[:12])
    return f"found no '{missing[0]}' column among {shown}. Name the columns with {_USAGE}"
