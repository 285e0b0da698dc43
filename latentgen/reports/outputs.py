"""The files that a scorecard is written to. Their names are checked before any work is done."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from latentgen.errors import UserError
from latentgen.files.text import StrPath, local_path, write_text
from latentgen.reports.curves import Logs
from latentgen.reports.page import write_report
from latentgen.reports.per_post import per_post_lines
from latentgen.reports.scorecard import Scorecard
from latentgen.reports.tables import TABLE_FORMATS

_SUFFIXES = {"--report": (".html", ".htm"), "--table": tuple(TABLE_FORMATS), "--per-post": (".jsonl",)}
_MOST_FILES = 1000  # a longer list holds texts


class OutputError(UserError):
    """A file could not be written. The scores are not lost: they are in `scorecard`."""

    def __init__(self, message: str, scorecard: Scorecard) -> None:
        super().__init__(message)
        self.scorecard = scorecard


class Outputs(NamedTuple):
    report: StrPath | None = None
    table: StrPath | None = None
    per_post: StrPath | None = None

    def check(self, inputs: Sequence[object]) -> None:
        """Raise an error for a file name with the wrong suffix, or one that would overwrite any of the `inputs`."""
        for (option, suffixes), path in zip(_SUFFIXES.items(), self, strict=True):
            if path is None:
                continue
            target = local_path(path)
            if target.suffix.lower() not in suffixes:
                advice = " For CSV, Markdown or LaTeX, use --table." if option == "--report" else ""
                raise UserError(f"{option} {path}: the name must end in {' or '.join(suffixes)}.{advice}")
            if target.is_dir():
                raise UserError(f"{option} {path}: this is a folder.")
            if target.exists() and any(target.samefile(file) for file in _files(inputs)):
                raise UserError(f"{option} would overwrite {path}, which is an input. Choose another name.")

    def write(
        self, scorecard: Scorecard, logs: Logs | None = None, orders: Mapping[str, Sequence[int]] | None = None
    ) -> None:
        """Write each file, even if another fails. `logs` adds training curves; `orders` is as in `per_post_lines`."""
        writers: list[Callable[[StrPath], None]] = [
            lambda path: write_report(path, scorecard, logs),
            lambda path: write_text(path, TABLE_FORMATS[Path(path).suffix.lower()](scorecard)),
            lambda path: write_text(path, "".join(per_post_lines(scorecard, orders or {}))),
        ]
        faults = []
        for path, write in zip(self, writers, strict=True):
            try:
                if path is not None:
                    write(path)
            except UserError as error:
                faults.append(str(error))
        if faults:
            raise OutputError("\n".join(faults), scorecard)


def _files(argument: object) -> Iterator[Path]:
    """The files that an argument names, also as FILE#SECTION."""
    if isinstance(argument, str | os.PathLike):
        names = (os.fspath(argument), os.fspath(argument).rpartition("#")[0])
        yield from (path for path in map(local_path, names) if os.path.isfile(path))  # noqa: PTH113 (never raises)
    elif isinstance(argument, Mapping | list | tuple) and len(argument) <= _MOST_FILES:
        for item in argument.values() if isinstance(argument, Mapping) else argument:
            yield from _files(item)
