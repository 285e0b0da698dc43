"""Reading and validating a log of turns, from a file or from Python."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from latentgen.conversation.trouble.turns import QUESTIONS, Turn
from latentgen.corpus.cells import as_list
from latentgen.corpus.fields import Fields, open_fields
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.turns import clean_text
from latentgen.errors import UserError
from latentgen.files.text import StrPath

Log = StrPath | Iterable[Turn | Mapping[str, Any]]

_LABELS = dict.fromkeys(("true", "1", "1.0", "yes", "y"), True) | dict.fromkeys(("false", "0", "0.0", "no", "n"), False)
_WHOLE_NUMBER = re.compile(r"(\d{1,18})(?:\.0+)?")
_SHOWN = 40  # characters of a value in a message


def read_turns(data: Log, *, labelled: bool = False, encoding: str | None = None) -> list[Turn]:
    """The turns in the log's own order. Their labels are read only if `labelled`, and then each must have one."""
    columns = Turn._fields if labelled else Turn._fields[:-1]
    fields = Fields({column: [column] for column in columns}, columns, f"The log needs: {', '.join(columns)}")
    log, turns = RowLog(), []
    latest: dict[str, int] = {}
    for source in open_fields(data, encoding):
        for record in fields.read(source, log):
            if missing := [column for column in columns if column not in record]:
                raise log.error(f"the row has no '{missing[0]}'. {fields.advice}")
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
    """Parse an n-best list. An empty hypothesis stays: it says that the recogniser may have heard nothing."""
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
