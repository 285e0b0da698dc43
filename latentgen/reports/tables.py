"""A scorecard as one table in CSV, Markdown or LaTeX. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Callable

from latentgen.reports.columns import Column, cell_text, column_groups, method_note
from latentgen.reports.console import plain
from latentgen.reports.ratings.spreadsheet import escape_cell
from latentgen.reports.scorecard import Entry, Scorecard

_MARKDOWN_MARK = re.compile(r"[\\`*_\[\]<>|&~$#]|^[-+]|(?<=\d)[.)](?= )")
_LATEX_MARKS = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # at the start of a row, they would belong to the \\ before it
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def as_csv(card: Scorecard) -> str:
    """Return unrounded scores as CSV, with each interval's ends and each p-value in columns of their own."""
    columns = _columns(card)
    rows = []
    for entry in card.entries:
        row: dict[str, object] = {
            "system": escape_cell(plain(entry.name).plain),
            "control": str(entry.is_control).lower(),
        }
        for column in columns:
            row |= _figures(entry, column.measure)
        agreement = card.judge.agreement if card.judge else None
        rows.append(row | {"judge_agreement": agreement, "signature": escape_cell(plain(card.scorer.signature).plain)})
    text = io.StringIO()
    filled = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    writer = csv.DictWriter(text, filled, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    return "\ufeff" + text.getvalue()  # without the byte-order mark, Excel garbles Chinese


def as_markdown(card: Scorecard) -> str:
    def escape(text: str) -> str:
        return _MARKDOWN_MARK.sub(r"\\\g<0>", plain(text).plain)

    columns = _columns(card)
    rows = [["system", *(column.label for column in columns)], [":--", *["--:"] * len(columns)]]
    rows += [[escape(_label(entry)), *(escape(cell_text(entry, c)) for c in columns)] for entry in card.entries]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([table, *map(escape, _notes(card))]) + "\n"


def as_latex(card: Scorecard) -> str:
    """A `tabular` that needs no package, with the notes as comments."""

    def line(name: str, cells: list[str]) -> str:
        return " & ".join([plain(name).plain.translate(_LATEX_MARKS), *cells]) + r" \\"

    def number(cell: str) -> str:
        return "--" if cell == "-" else "$" + cell.replace("±", r"\pm ").replace("*", "^{*}") + "$"

    columns = _columns(card)
    lines = [f"% {plain(note).plain}" for note in _notes(card)]
    lines += [rf"\begin{{tabular}}{{l{'r' * len(columns)}}}", r"\hline", line("system", [c.label for c in columns])]
    for entries in filter(None, (card.systems, card.controls)):
        lines += [r"\hline", *(line(_label(e), [number(cell_text(e, c)) for c in columns]) for e in entries)]
    return "\n".join([*lines, r"\hline", r"\end{tabular}"]) + "\n"


TABLE_FORMATS: dict[str, Callable[[Scorecard], str]] = {".csv": as_csv, ".md": as_markdown, ".tex": as_latex}


def _columns(card: Scorecard) -> list[Column]:
    return [column for group in column_groups(card.entries).values() for column in group]


def _label(entry: Entry) -> str:
    return f"{entry.name} (control)" if entry.is_control else entry.name


def _figures(entry: Entry, measure: str) -> dict[str, float | None]:
    low, high = entry.intervals.get(measure, (None, None))
    test = entry.comparisons.get(measure)
    figures = {"": entry.tally.scores.get(measure), "_low": low, "_high": high, "_p": test.p_value if test else None}
    return {measure + suffix: figure for suffix, figure in figures.items()}


def _notes(card: Scorecard) -> list[str]:
    method = method_note(len(card.bags), card.systems[0].name)
    warnings = [f"Warning: {warning}" for warning in card.warnings]
    return [card.verdict, *warnings, method, *card.notes, f"Signature: {card.scorer.signature}"]
