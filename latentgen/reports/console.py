"""Printing tables, warnings and JSON Lines, with users' text kept as text."""

import json
import re
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NARROWEST = 80  # below this, a terminal that wraps lines is better than a table that drops digits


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
    """Wrap a user's text for printing, with neither markup nor escape codes taking effect."""
    return Text(_CONTROL_CHARACTER.sub(" ", text), style=style)


def new_table(title: str, labels: Sequence[str]) -> Table:
    """A table whose first column folds, so that the numbers always fit."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(title, overflow="fold", min_width=12)
    for label in labels:
        table.add_column(label, no_wrap=True)
    return table
