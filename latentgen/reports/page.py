"""The HTML report: one page that needs no other file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Template

from latentgen.reports.scorecard import Scorecard


def write_report(
    path: str | Path, scorecard: Scorecard, logs: Mapping[str, Sequence[dict[str, Any]]] | None = None
) -> None:
    page = Template("<!doctype html><meta charset=utf-8><pre>{{ rows | pprint }}</pre>", autoescape=True)
    Path(path).write_text(page.render(rows=scorecard.rows), encoding="utf-8")
