"""Scorecards as text."""

import json
import re
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from latentgen.reports.columns import Column, column_groups, method_note
from latentgen.reports.controls import DESCRIPTIONS
from latentgen.reports.scorecard import Entry, Scorecard

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NARROWEST = 80  # below this, a terminal that wraps lines is better than a table that drops digits


def print_scorecard(scorecard: Scorecard, *, as_json: bool = False) -> None:
    if as_json:
        print_json_lines(scorecard.rows, scorecard.warnings)
        return

    console = open_console()
    for title, columns in column_groups(scorecard.entries).items():
        console.print(_table(title, columns, scorecard), "")
    controls = "; ".join(f"{entry.name} is {DESCRIPTIONS[entry.name]}" for entry in scorecard.controls)
    method = method_note(len(scorecard.bags), scorecard.systems[0].name)
    for note in (method, f"Controls: {controls}.", *scorecard.notes):
        console.print(plain(note, "dim"))
    console.print(plain(f"Signature: {scorecard.scorer.signature}", "dim"), soft_wrap=True)  # one line, to be copied
    if scorecard.warnings:
        console.print()
    print_warnings(scorecard.warnings)


def print_json_lines(rows: Sequence[dict[str, Any]], warnings: Sequence[str]) -> None:
    for row in rows:
        print(json.dumps(row, ensure_ascii=False))
    print_warnings(warnings, stderr=True)


def print_warnings(warnings: Sequence[str], *, stderr: bool = False) -> None:
    console = open_console(stderr=stderr)
    for warning in warnings:
        console.print(plain(f"Warning: {warning}", "yellow"), soft_wrap=not console.is_terminal)


def open_console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, highlight=False)
    console.width = max(console.width, _NARROWEST)
    return console


def plain(text: str, style: str = "") -> Text:
    """The user's text, with no power over the terminal: neither markup nor escape codes."""
    return Text(_CONTROL_CHARACTER.sub(" ", text), style=style)


def new_table(title: str, labels: Sequence[str]) -> Table:
    """A table whose first column folds, so that the numbers always fit."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(title, overflow="fold", min_width=12)
    for label in labels:
        table.add_column(label, no_wrap=True)
    return table


def _table(title: str, columns: Sequence[Column], scorecard: Scorecard) -> Table:
    table = new_table(title, [column.label for column in columns])
    for entry in scorecard.entries:
        if any(column.measure in entry.tally.scores for column in columns):
            cells = [_cell(entry, column) for column in columns]
            table.add_row(plain(entry.name), *cells, style="dim" if entry.is_control else "")
    return table


def _cell(entry: Entry, column: Column) -> str:
    if column.measure not in entry.tally.scores:
        return "-"
    cell = column.number(entry.tally.scores[column.measure]).rjust(5)
    if interval := entry.intervals.get(column.measure):
        cell += f" ±{column.number((interval.high - interval.low) / 2)}"
    comparison = entry.comparisons.get(column.measure)
    return cell + "*" if comparison and comparison.significant else cell
