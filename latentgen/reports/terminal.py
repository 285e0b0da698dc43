"""Scorecards as text."""

from collections.abc import Sequence

from rich.table import Table

from latentgen.reports.columns import Column, column_groups, method_note
from latentgen.reports.console import new_table, open_console, plain, print_json_lines, print_warnings
from latentgen.reports.controls import DESCRIPTIONS
from latentgen.reports.scorecard import Entry, Scorecard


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
