"""Opening a path, a Hub name or in-memory data as rows."""

import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from latentgen.corpus.columns import Columns
from latentgen.corpus.plain import is_plain, pair_up, parallel_rows
from latentgen.corpus.records import unwrap
from latentgen.errors import UserError
from latentgen.files import hub
from latentgen.files.document import Document
from latentgen.files.formats import format_of, telegram
from latentgen.files.rows import Rows
from latentgen.files.text import StrPath, local_path

logger = logging.getLogger(__name__)

_IN_MEMORY = "the data"


class Source(NamedTuple):
    """One corpus: a file, a pair of parallel files or a data set. Sheets and splits are its parts."""

    name: str
    parts: list[Rows]


def open_sources(sources: Any, columns: Columns, encoding: str | None = None) -> list[Source]:
    opened = [open_source(source, columns, least_tabbed_lines=1, encoding=encoding) for source in _listed(sources)]
    pairs = {id(pair[0]): pair for pair in pair_up([item for item in opened if isinstance(item, Document)])}
    corpora = []
    for item in opened:
        if isinstance(item, Source):
            corpora.append(item)
        elif id(item) in pairs:
            rows = parallel_rows(*pairs[id(item)])
            corpora.append(Source(rows.name, [rows]))
    return corpora


def open_source(
    source: Any, columns: Columns, least_tabbed_lines: int, encoding: str | None = None
) -> Source | Document:
    """The source's rows or, if it is plain text, its document."""
    if hub.is_dataset(source):
        return _choose(_IN_MEMORY, hub.dataset_rows(source, _IN_MEMORY), None)
    if isinstance(source, Mapping):
        return _choose(_IN_MEMORY, unwrap(telegram.as_messages(Rows.of(_IN_MEMORY, [source])), columns), None)
    if not isinstance(source, str | os.PathLike):
        return Source(_IN_MEMORY, [Rows.of(_IN_MEMORY, source)])
    name, section = _split_section(source)
    if hub.is_hub_name(name):
        opened = hub.open_hub(name, encoding)
    elif (folder := local_path(name)).is_dir():
        opened = hub.open_folder(folder, name)
    else:
        opened = Document(name, encoding=encoding)
    if isinstance(opened, Document):
        if section is None and is_plain(opened, columns, least_tabbed_lines):
            return opened
        opened = list(_document_parts(opened, columns))
    return _choose(name, opened, section)


def _listed(sources: Any) -> list[Any]:
    """Return a list of sources. A list of rows is one source."""
    if _is_source(sources) or isinstance(sources, Mapping):
        return [sources]
    if hasattr(sources, "iloc"):  # pandas, whose frames iterate over column names and hold lists as arrays
        sources = json.loads(sources.to_json(orient="records"))
    if not isinstance(sources, Iterable):
        raise UserError(
            f"Cannot read a corpus from {type(sources).__name__}. Give a path, a data set or a list of rows."
        )
    items = list(sources)
    return items if items and all(map(_is_source, items)) else [items]


def _is_source(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) or hub.is_dataset(value)


def _split_section(source: StrPath) -> tuple[str, str | None]:
    """Split `corpus.json#train` into the file and its split or sheet, unless a file has that very name."""
    whole = os.fspath(source)
    name, mark, section = whole.rpartition("#")
    if mark and not os.path.exists(whole) and (hub.is_hub_name(name) or os.path.exists(name)):  # noqa: PTH110
        return name, section
    return whole, None


def _document_parts(document: Document, columns: Columns) -> Iterator[Rows]:
    for rows in format_of(document).read(document):
        yield from unwrap(rows, columns) if rows.shape == "records" else [rows]


def _choose(name: str, parts: list[Rows], section: str | None) -> Source:
    sections = ", ".join(rows.section for rows in parts if rows.section)
    if section is None:
        if len(parts) > 1:
            logger.warning("Note: reading all of %s (%s). For one alone, write %s.", name, sections, parts[0].title)
        return Source(name, parts)
    chosen = [rows for rows in parts if rows.section == section]
    if not chosen:
        raise UserError(f"{name} has no split or sheet '{section}'." + (f" It has: {sections}." if sections else ""))
    return Source(chosen[0].title, chosen)
