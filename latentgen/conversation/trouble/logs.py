"""A log of turns, from a file or from Python, checked."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from latentgen.conversation.trouble.turns import QUESTIONS, Turn
from latentgen.corpus.cells import as_list
from latentgen.corpus.columns import plain_name
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.sources import Source, open_source
from latentgen.corpus.turns import clean_text
from latentgen.errors import UserError
from latentgen.files.formats import delimited
from latentgen.files.rows import Rows
from latentgen.files.text import StrPath

Log = StrPath | Iterable[Turn | Mapping[str, Any]]

_LABELS = dict.fromkeys(("true", "1", "1.0", "yes", "y"), True) | dict.fromkeys(("false", "0", "0.0", "no", "n"), False)
_WHOLE_NUMBER = re.compile(r"(\d{1,18})(?:\.0+)?")
_SHOWN = 40  # characters of a value in a message


def read_turns(data: Log, *, labelled: bool = False) -> list[Turn]:
    """The turns in the log's own order. Their labels are read only if `labelled`, and then each must have one."""
    columns = Turn._fields if labelled else Turn._fields[:-1]
    if hasattr(data, "iloc") and hasattr(data, "to_dict"):  # a data frame iterates over its column names
        data = data.to_dict("records")
    source = open_source(data, {}, least_tabbed_lines=1)
    if not isinstance(source, Source):  # a table under a name such as log.txt
        source = Source(source.name, delimited.read(source))
    log, turns = RowLog(), []
    latest: dict[str, int] = {}
    for rows in source.parts:
        for record in (_records if rows.shape == "records" else _table_records)(rows, columns, log):
            turn = _turn(record, log, labelled)
            if turn.turn <= latest.get(turn.dialogue, -1):
                raise log.error(
                    f"turn {turn.turn} of dialogue {_quoted(turn.dialogue)} comes after its turn "
                    f"{latest[turn.dialogue]}. Sort the log by turn, and give each dialogue a name of its own"
                )
            latest[turn.dialogue] = turn.turn
            turns.append(turn)
    log.report()
    if not turns and (labelled or isinstance(data, str | os.PathLike)):
        raise UserError(f"{source.name}: there are no turns in it.")
    if labelled and len({turn.problem for turn in turns}) == 1:
        which = "every" if turns[0].problem else "no"
        raise UserError(f"{source.name}: {which} turn is labelled a problem. Learning needs turns of both kinds.")
    return turns


def _records(rows: Rows, columns: tuple[str, ...], log: RowLog) -> Iterator[Mapping[str, Any]]:
    for record in log.follow(rows):
        if isinstance(record, Turn):
            yield record._asdict()
        elif isinstance(record, Mapping):
            names = list(record)
            yield {column: record[names[place]] for column, place in _places(names, columns, log).items()}
        elif isinstance(record, list) and all(isinstance(item, Mapping) for item in record):
            yield from _records(Rows.of(log.place, record), columns, log)
        else:
            raise log.error(f"expected an object with the keys {', '.join(columns)}")


def _table_records(rows: Rows, columns: tuple[str, ...], log: RowLog) -> Iterator[Mapping[str, Any]]:
    header: list[str] = []
    for cells in log.follow(rows):
        filled = sum(bool(cell.strip()) for cell in cells)
        if not header and filled > 1 and any(plain_name(cell) in columns for cell in cells):  # titles may come first
            header, places = cells, _places(cells, columns, log)
        elif header and filled and cells != header:  # files that were joined repeat it
            if any(cell.strip() for cell in cells[len(header) :]) or len(cells) <= max(places.values()):
                raise log.error(f"the row has {len(cells)} cells, and the header has {len(header)}")
            yield {column: cells[place] for column, place in places.items()}
    if not header:
        raise UserError(f"{rows.title}: found no header. Name the columns {', '.join(columns)} in the first row.")


def _places(names: list[Any], columns: tuple[str, ...], log: RowLog) -> dict[str, int]:
    plain = [name if name in columns else plain_name(name) for name in names]
    for column in columns:
        if plain.count(column) != 1:
            fault = "more than one" if column in plain else "no"
            raise log.error(f"there is {fault} column '{column}'. The log needs: {', '.join(columns)}")
    return {column: plain.index(column) for column in columns}


def _turn(record: Mapping[str, Any], log: RowLog, labelled: bool) -> Turn:
    dialogue, turn, question, system = (clean_text(record[column], log) for column in Turn._fields[:4])
    if not dialogue:
        raise log.error("the dialogue has no name")
    if not (number := _WHOLE_NUMBER.fullmatch(turn)):
        raise log.error(f"the turn must be a whole number from 0 up, not {_quoted(turn)}")
    if question.upper() not in QUESTIONS:
        raise log.error(
            f"there is no question type {_quoted(question)}. Choose from O, I, E, Y and M, and add R for a repetition"
        )
    problem = _label(record["problem"], log) if labelled else None
    return Turn(dialogue, int(number[1]), question.upper(), system, _hypotheses(record["user"], log), problem)


def _hypotheses(value: Any, log: RowLog) -> tuple[str, ...]:
    """An empty hypothesis stays: it says that the recogniser may have heard nothing."""
    if hasattr(value, "tolist"):  # a data frame holds lists as arrays
        value = value.tolist()
    if isinstance(value, str):
        value = as_list(clean_text(value, log))
        if isinstance(value, str) and value.startswith(('["', "['")):
            raise log.error('the n-best list cannot be read. Write it as JSON: ["best text", "second best"]')
    return tuple(clean_text(text, log) for text in (value if isinstance(value, list | tuple) else [value])) or ("",)


def _label(value: Any, log: RowLog) -> bool:
    text = "" if value is None else str(value).strip()
    if text.lower() not in _LABELS:
        raise log.error(f"problem must be true or false, not {_quoted(text)}")
    return _LABELS[text.lower()]


def _quoted(text: str) -> str:
    return repr(text[:_SHOWN])
