"""Exchanges from rows of cells: tables with a header, and tab-separated pairs or dialogues without one."""

import ast
import contextlib
import json
import logging
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from latentgen.corpus.chat_logs import log_messages
from latentgen.corpus.chats import Chats
from latentgen.corpus.columns import (
    HEADER_SEARCH,
    Columns,
    Layout,
    find_layout,
    missing_columns,
    names_a_reply,
    numbered_layout,
    plain_name,
    role_of,
)
from latentgen.corpus.dialogues import dialogue_exchanges
from latentgen.corpus.log_layout import ADVICE, SAMPLE, LogLayout, find_log_layout, holds_roles
from latentgen.corpus.records import layout_exchanges
from latentgen.corpus.row_log import EXCEL_ERRORS, RowLog
from latentgen.corpus.turns import Exchange, clean_text
from latentgen.errors import UserError
from latentgen.files.rows import Numbered, Rows

logger = logging.getLogger(__name__)

_BY_NUMBER = "--columns post=1,response=2"
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?|\d+[-/.]\d+[-/.]\d+,?[ T]\d+:\d\d.{0,14}")  # or a date with its time
_IDENTIFIER = re.compile(r"[A-Za-z]+(?:_[A-Za-z]+)+|id|ID")
_PYTHON_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMPY_LIST = re.compile(rf"\[(?:(?:{_PYTHON_STRING})\s*+)++\]")
_LOG_HEADING = re.compile(r"[^?!？！。]{0,40}")
_WORDS_ONLY = re.compile(r"[\w -]{0,30}")


class Header(NamedTuple):
    row: int  # counted from 0, or -1 for columns that the user numbered
    names: list[str]
    layout: Layout


class NoHeaderError(UserError):
    """A table whose columns cannot be told."""


def find_header(rows: Rows, columns: Columns, needs_replies: bool) -> Header | None:
    candidates = []
    for index, number, cells in islice(_filled(rows), HEADER_SEARCH):
        header = Header(index, cells, find_layout(cells, columns, f"{rows.title}, {rows.unit} {number}"))
        candidates.append(header)
        # Below the first row, a lone word such as "dialogue" is not enough to make a header.
        if header.layout.has_pairs and (header.layout.response or header is candidates[0]):
            return header
    if needs_replies:
        return None
    searched = candidates if columns or rows.shape == "table" else candidates[:1]
    return next((header for header in searched if header.layout.has_posts), None)


def table_exchanges(rows: Rows, columns: Columns, log: RowLog, chats: Chats) -> Iterator[Exchange]:
    """The exchanges in the table. The messages of a log go to `chats` instead."""
    if not columns and (found := find_log_header(rows, chats.takes_names)):
        index, names, log_layout = found
        records = replace(rows, read=partial(_messages, rows, index, names, log))
        chats.add(log_messages(records, log_layout, log), log, tickets=log_layout.has_tickets)
        return iter(())
    # A cell that holds a column's number is no header.
    if not numbered_layout(columns) and (header := find_header(rows, columns, chats.needs_replies)):
        return _below_header(rows, header, log, chats)
    sample = [cells for _, _, cells in islice(_filled(rows), SAMPLE)]
    if not sample:
        return iter(())
    if layout := numbered_layout(columns):
        width = _usual_width(rows)
        if max(map(int, columns.values())) > width:
            raise UserError(f"{rows.title}: --columns counts beyond the {width} columns that the rows have.")
        return _below_header(rows, Header(-1, ["?"] * width, layout), log, chats)
    names_speaker = any(cell.strip() in chats.reply_as for cells in sample for cell in cells[:-1])
    if not columns and (names_speaker or any(map(holds_roles, zip(*sample, strict=False)))):
        raise NoHeaderError(f"{rows.title}: this is a chat log, but no header names its columns. {ADVICE}.")
    if rows.shape == "table" or columns or _looks_like_header(sample[0]):
        names = max(sample[:HEADER_SEARCH], key=lambda cells: len(_texts(cells)))
        raise NoHeaderError(f"{rows.title}: {missing_columns(names, columns)}, or by number as {_BY_NUMBER}.")
    if _holds_dialogues(rows):
        _refuse_numbers(rows, sample)
        return _dialogues(rows, log)
    _refuse_numbers(rows, [cells[:1] for cells in sample])  # a reply may well be a number
    return _pairs(rows, log)


def find_log_header(rows: Rows, named_speakers: bool) -> tuple[int, list[str], LogLayout] | None:
    """Return the header's row, names and layout if the table is a chat log, with one message a row."""
    start = list(islice(_filled(rows), SAMPLE))
    for place, (index, _, names) in enumerate(start[:HEADER_SEARCH]):
        if len(_texts(names)) > 1 and all(_LOG_HEADING.fullmatch(name) for name in names):
            sample = [dict(zip(names, cells, strict=False)) for _, _, cells in start[place + 1 :]]
            sample = sample or ([] if place else [dict.fromkeys(names, "")])  # a header with nothing under it
            if layout := find_log_layout(sample, named_speakers):
                return index, names, layout
            if any(names_a_reply(name, surely=True) for name in names):  # the header of a table of pairs
                break
    return None


def _messages(rows: Rows, header: int, names: list[str], log: RowLog) -> Numbered:
    repeated = [plain_name(name) for name in names]
    for cells in islice(log.follow(rows), header + 1, None):
        if len(cells) > len(names) and _texts(cells[len(names) :]):  # to skip it would pair the messages around it
            raise log.error(f"{_too_many(cells, len(names))}. Put quotes around a text with a separator")
        if not (joined := "".join(cells).strip()):
            yield log.number, {}
        elif not _repeats(cells, repeated):
            yield log.number, dict(zip(names, map(log.unless_error, cells) if "#" in joined else cells, strict=False))


def _below_header(rows: Rows, header: Header, log: RowLog, chats: Chats) -> Iterator[Exchange]:
    width = len(header.names)
    named_width = max(position for position, name in enumerate(header.names, 1) if name.strip())
    repeated = [plain_name(name) for name in header.names[:named_width]]
    # With a third column, even an empty cell too many can mean that the others have moved along.
    widest = max(width, _usual_width(rows)) if named_width > 2 else math.inf
    used = {position for positions in header.layout for position in positions}
    for index, cells in enumerate(log.follow(rows)):
        if index <= header.row:
            if index < header.row and len(_texts(cells)) > 1:
                log.skip("above the header")
        elif _texts(cells[width:]) or (len(cells) > widest and _texts(cells)):
            log.skip(
                "with a stray tab" if rows.shape == "tabbed" else "with a stray delimiter", _too_many(cells, width)
            )
        elif "".join(cells).strip() and not (header.row >= 0 and _repeats(cells, repeated)):
            if _texts(cells[named_width:]):
                if not _texts(cells[:named_width]):
                    log.skip("outside the columns that have names")
                    continue
                log.cut("at the last column that has a name")
            if not EXCEL_ERRORS.isdisjoint(cells):
                cells = [log.unless_error(cell) if place in used else cell for place, cell in enumerate(cells)]
            values = [as_list(cell) if cell.startswith("[") else cell for cell in cells] + [""] * (width - len(cells))
            yield from layout_exchanges(values, header.layout, log, chats)


def _repeats(cells: list[str], header: list[str]) -> bool:
    """Whether the row repeats the header, as it does in files that were concatenated."""
    return all(plain_name(cell) == name for cell, name in zip(cells, header, strict=False))


def as_list(cell: str) -> Any:
    """Parse a list that was written into one cell, as JSON or by pandas or numpy. Return any other cell as it is."""
    if cell == "[]" or cell.startswith(('["', "['", "[{", "[[")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(cell)
        with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            if repr(value := ast.literal_eval(cell)) == cell:
                return value
            if _NUMPY_LIST.fullmatch(cell):
                return [ast.literal_eval(text) for text in re.findall(_PYTHON_STRING, cell)]
    return cell


def _pairs(rows: Rows, log: RowLog) -> Iterator[Exchange]:
    for cells in log.follow(rows):
        if len(cells) != 2:
            texts = _texts(cells)
            if len(texts) > 2:
                log.skip("with a stray tab", _too_many(texts, 2))
                continue
            cells = texts if len(texts) == 2 else [cells[0], "".join(cells[1:])]
        if not EXCEL_ERRORS.isdisjoint(cells):
            cells = list(map(log.unless_error, cells))
        post, reply = clean_text(cells[0], log), clean_text(cells[1], log)
        if post or reply:
            yield post, (reply,) if reply else (), ()


def _holds_dialogues(rows: Rows) -> bool:
    """Whether lines of more than two turns are too common to be accidents."""
    lines = long = 0
    for _, cells in rows.read():
        lines += len(cells) > 1
        long += len(cells) > 2 and len(_texts(cells)) > 2
    return long > 0 and long >= lines * (0.4 if long < 3 else 0.1)


def _refuse_numbers(rows: Rows, sample: list[list[str]]) -> None:
    """Raise an error if a column holds only numbers: without a header, ids or labels would be read as turns."""
    widest = max(map(len, sample))
    full = [cells for cells in sample if len(cells) >= min(2, widest)]
    for position, column in enumerate(zip(*full, strict=False), 1):
        if len(column) > 1 and all(_NUMBER.fullmatch(cell.strip()) for cell in column):
            raise UserError(
                f"{rows.title}: there is no header, and column {position} holds numbers, not turns. "
                f"Say which columns to read, as in --columns post={2 if position == 1 else 1},"
                f"response={3 if position < 3 else 2}."
            )


def _dialogues(rows: Rows, log: RowLog) -> Iterator[Exchange]:
    logger.warning(
        "Note: reading %s as one dialogue a line. If its cells are columns instead, number them: %s.",
        rows.title,
        _BY_NUMBER,
    )
    for cells in log.follow(rows):
        if turns := "\t".join(cell.replace("\t", " ") for cell in cells).strip():
            yield from dialogue_exchanges(turns.split("\t"), log)


def _looks_like_header(cells: list[str]) -> bool:
    names = [cell.strip() for cell in cells]
    return (
        len(names) > 1
        and all(_WORDS_ONLY.fullmatch(name) for name in names)
        and any(role_of(name) or _IDENTIFIER.fullmatch(name) for name in names)
    )


def _usual_width(rows: Rows) -> int:
    return Counter(len(cells) for _, _, cells in islice(_filled(rows), SAMPLE)).most_common(1)[0][0]


def _filled(rows: Rows) -> Iterator[tuple[int, int, list[str]]]:
    return ((index, number, cells) for index, (number, cells) in enumerate(rows.read()) if _texts(cells))


def _texts(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _too_many(cells: list[str], expected: int) -> str:
    return f"it has {len(cells)} cells, not {expected}"
