"""Printing scorecards."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.table import Table

from latentgen.reports.columns import Column, cell_text, column_groups, method_note
from latentgen.reports.console import new_table, open_console, plain, print_json_lines, print_warnings
from latentgen.reports.controls import DESCRIPTIONS
from latentgen.reports.outputs import OutputError
from latentgen.reports.scorecard import Scorecard


def print_scorecard(scorecard: Scorecard, *, as_json: bool = False) -> None:
    if as_json:
        print_json_lines(scorecard.rows, scorecard.warnings)
        open_console(stderr=True).print(plain(scorecard.verdict), soft_wrap=True)
        return

    console = open_console()
    console.print(plain(scorecard.verdict, "bold"), end="\n\n")
    for title, columns in column_groups(scorecard.entries).items():
        console.print(_table(title, columns, scorecard), "")
    controls = "; ".join(f"{entry.name} is {DESCRIPTIONS[entry.name]}" for entry in scorecard.controls)
    method = method_note(len(scorecard.bags), scorecard.systems[0].name)
    for note in (method, f"Controls: {controls or 'none'}.", *scorecard.notes):
        console.print(plain(note, "dim"))
    console.print(plain(f"Signature: {scorecard.scorer.signature}", "dim"), soft_wrap=True)  # one line, to be copied
    if scorecard.warnings:
        console.print()
    print_warnings(scorecard.warnings)


@contextmanager
def print_scores_on_error(*, as_json: bool) -> Iterator[None]:
    """Print the scores before the error if one of their files cannot be written."""
    try:
        yield
    except OutputError as error:
        print_scorecard(error.scorecard, as_json=as_json)
        raise


def _table(title: str, columns: Sequence[Column], scorecard: Scorecard) -> Table:
    table = new_table(title, [column.label for column in columns])
    for entry in scorecard.entries:
        if any(column.measure in entry.tally.scores for column in columns):
            cells = [_aligned(cell_text(entry, column)) for column in columns]
            table.add_row(plain(entry.name), *cells, style="dim" if entry.is_control else "")
    return table


def _aligned(cell: str) -> str:
    score, gap, rest = cell.partition(" ")
    return score.rjust(5) + gap + rest
