"""A classifier's scores as text."""

from collections.abc import Mapping
from typing import Any

from rich.table import Table

from latentgen.reports.console import new_table, open_console, plain

_SUMMARY = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "weighted_f1": "weighted F1",
    "macro_f1": "macro F1",
    "auc": "AUC",
    "calibration_error": "ECE",
}
_MOST_IN_MATRIX, _LONGEST_HEADING = 10, 5
_MISTAKES = 15


def print_scores(scores: Mapping[str, Any]) -> None:
    summary = new_table("utterances", list(_SUMMARY.values()))
    summary.add_row(f"{scores['utterances']:,}", *(_figure(scores[key]) for key in _SUMMARY))
    by_label = new_table("label", ["precision", "recall", "F1", "support"])
    for label, row in scores["labels"].items():
        by_label.add_row(
            plain(label), *(_figure(row[key]) for key in ("precision", "recall", "f1")), str(row["support"])
        )
    labels = list(scores["labels"])
    confusion = (_matrix if len(labels) <= _MOST_IN_MATRIX else _mistakes)(labels, scores["confusion"])
    console = open_console()
    console.print(summary, "", by_label, "", confusion)


def _matrix(labels: list[str], counts: list[list[int]]) -> Table:
    numbered = any(len(label) > _LONGEST_HEADING for label in labels)
    table = new_table("true \\ chosen", [])
    for number, label in enumerate(labels, 1):
        table.add_column(plain(str(number) if numbered else label), justify="right", no_wrap=True)
    for number, (label, row) in enumerate(zip(labels, counts, strict=True), 1):
        table.add_row(plain(f"{number} {label}" if numbered else label), *map(str, row))
    return table


def _mistakes(labels: list[str], counts: list[list[int]]) -> Table:
    """The largest cells of a matrix that would not fit a terminal."""
    cells = [
        (count, true, chosen)
        for true, row in zip(labels, counts, strict=True)
        for chosen, count in zip(labels, row, strict=True)
        if count and true != chosen
    ]
    table = new_table("true", ["chosen", "times"])
    table.caption = "--json has the whole matrix."
    for count, true, chosen in sorted(cells, reverse=True)[:_MISTAKES]:
        table.add_row(plain(true), plain(chosen), str(count))
    return table


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
