"""A system's replies from a file: plain lines, JSON, or a table. Headers, ids and quoting are no part of a reply."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

from pydantic import BaseModel, ValidationError

from latentgen.candidate import Candidate
from latentgen.corpus.bags import Bag
from latentgen.corpus.cells import as_list
from latentgen.corpus.columns import HEADER_SEARCH, Columns, listed, plain_name, role_of
from latentgen.corpus.records import unwrap
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.turns import clean_text, clean_texts, legible, reply_texts
from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.formats import delimited, format_of, json_values, parquet, xlsx
from latentgen.files.rows import Rows
from latentgen.files.tables import with_empty_rows
from latentgen.files.text import StrPath, iter_lines

logger = logging.getLogger(__name__)

# Names of the column of replies, the surest first. `reference` and `target` are never the system's.
_REPLY_NAMES = [
    re.compile(
        r"hyps?|hypothes[ie]s|preds?|predictions?|predicted|candidate|generations?|generated"
        r"|(?:generated|predicted|model|system)(?:text|response|reply|answer|output)"
    ),
    re.compile("responses?|reply|replies"),
    re.compile("answers?|completions?|outputs?|assistant|回复|回覆|回答|答案|输出"),
    re.compile("text|content"),
]
_NAME = re.compile(r"[\w -]{1,40}")
_ID = re.compile(r"[A-Za-z_#-]*\d[\d._-]*(?:e-?\d+)?|[0-9a-f-]{16,}")
_TYPED_COMMA = re.compile(r'[^",]*[^",\d], [^"]*')
_LINE_NUMBER = re.compile(r"\s*(\d+)(?:[.):]?\s+|[,;|、])")
_ADVICE = "Give one reply a line, or records or a table with the column `response`, and perhaps `post` and `context`"
_UNCLEAR = f"there is no header, and it is unclear which cells are the replies. {_ADVICE}"


@dataclass
class Replies:
    source: str  # what messages call them
    candidates: list[list[Candidate]] = field(default_factory=list)
    posts: dict[str, Bag] = field(default_factory=dict)  # by file and line, where the file names them
    order: list[int] | None = None  # the post of each of the file's rows, once `candidates` has been sorted by post

    def add(self, candidates: Sequence[str | Candidate], log: RowLog, asked: Bag | None = None) -> None:
        """Replies are cleaned as references are, so that an invisible character costs no match."""
        group = (Candidate(reply) if isinstance(reply, str) else reply for reply in candidates)
        self.candidates.append([replace(reply, text=clean_text(reply.text, log)) for reply in group])
        if asked is not None:
            self.posts[log.place] = asked


class _Generated(BaseModel):
    """A line of `generate --json`."""

    post: str = ""
    context: list[str] = []
    candidates: list[Candidate]


def read_reply_file(path: StrPath, columns: Columns | None = None, encoding: str | None = None) -> Replies:
    """Read a system's replies. `columns` also names the references', so it applies only if no usual name is found."""
    document, log = Document(path, encoding=encoding), RowLog()
    replies, kind = Replies(document.name), format_of(document)
    if kind not in (parquet, xlsx) and not document.text:
        raise UserError(f"{document.name} is empty: it has 0 lines.")
    if kind is xlsx:
        rows = _table_records(_only_sheet(xlsx.read(document), document.name), columns or {})
    elif kind is parquet:
        rows = parquet.read(document)[0]
    elif _is_json(document):
        rows = _json_records(document)
    else:
        rows = _text_records(document, columns or {})
    layouts: dict[tuple[Any, ...], dict[str, Any]] = {}
    for record in log.follow(rows):
        if record is None or isinstance(record, str):
            replies.add([record or ""], log)
        elif not isinstance(record, Mapping):
            raise log.error(f"expected a text or an object. {_ADVICE}")
        elif "candidates" in record:
            _add_generated(replies, record, log)
        else:
            names = tuple(record)
            layout = layouts.get(names) or layouts.setdefault(names, _checked_layout(names, columns or {}, log))
            _add_record(replies, {role: record[name] for role, name in layout.items()}, rows.shape != "records", log)
    log.report()
    return replies


def _add_generated(replies: Replies, record: Mapping[str, Any], log: RowLog) -> None:
    try:
        row = _Generated.model_validate(record)
    except ValidationError as error:
        fault = error.errors()[0]
        raise log.error(
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}.\n"
            'Write candidates as `generate --json` does: {"candidates": [{"text": "..."}]}'
        ) from None
    replies.add(row.candidates, log, Bag(legible(row.post), context=tuple(map(legible, row.context))))


def _add_record(replies: Replies, values: dict[str, Any], in_cells: bool, log: RowLog) -> None:
    if in_cells:
        values = {role: as_list(log.unless_error(cell)) for role, cell in values.items()}
    turns = [*clean_texts(values.get("context"), log), *(clean_texts(values.get("post"), log) or [""])]
    asked = Bag(turns[-1], context=tuple(turns[:-1]))
    replies.add(reply_texts(values["response"], log) or [""], log, asked)


def _layout(names: Sequence[Any], columns: Columns) -> dict[str, list[Any]]:
    """The columns that could have each role."""
    plain = {name: plain_name(name) for name in names}
    named = {role: [name for name in names if plain[name] == plain_name(given)] for role, given in columns.items()}
    tiers = [[name for name in names if pattern.fullmatch(plain[name])] for pattern in _REPLY_NAMES]
    # Beside a column of references, `text` is more likely the post.
    loosest = [] if any(role_of(str(name)) == "response" for name in names) else tiers[3]
    likely = list(dict.fromkeys([*named.get("response", ()), *tiers[2]]))
    response = next(filter(None, [*tiers[:2], likely, loosest]), [])
    others = [name for name in names if name not in response]
    posts = named.get("post") or [name for name in others if role_of(str(name)) == "post"]
    sure = [name for name in posts if plain[name] == "post" or name in named.get("post", ())]
    # A loose name, such as `source` or `user`, may be a label; Alpaca's post is in two columns.
    usual = [name for name in posts if plain[name] not in ("source", "user", "customer", "instruction", "input")]
    context = named.get("context") or [name for name in others if role_of(str(name)) == "context"]
    return {"response": response, "post": (sure or usual)[:1], "context": context[:1]}


def _checked_layout(names: Sequence[Any], columns: Columns, log: RowLog) -> dict[str, Any]:
    layout = _layout(names, columns)
    if not layout["response"]:
        raise log.error(f"found no replies among {listed(names)}. {_ADVICE}")
    if len(layout["response"]) > 1:
        raise log.error(f"any of {listed(layout['response'])} could be the replies. Name the right one `prediction`")
    chosen = layout["response"][0]
    if rivals := [name for name in names if name != chosen and _REPLY_NAMES[1].fullmatch(plain_name(name))]:
        logger.warning("Note: %s: the replies are taken from %r, not from %r.", log.place, chosen, rivals[0])
    return {role: found[0] for role, found in layout.items() if found}


def _is_json(document: Document) -> bool:
    # One reply that happens to be JSON does not make the file so, and one damaged line does not make it text.
    head = document.head
    if any(line.startswith("{") and '"candidates":' in line for line in head):
        return True
    if json_values.matches(document):
        return any(line[0] in '[{"' for line in head[:2])
    return bool(head) and document.suffix != ".csv" and (all(map(_is_json_text, head)) or _is_json_text(document.text))


def _is_json_text(text: str) -> bool:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return False
    return isinstance(value, str | dict) or (isinstance(value, list) and any(isinstance(x, str) for x in value))


def _json_records(document: Document) -> Rows:
    rows = json_values.read(document)[0]
    values = list(rows.read())
    whole = values[0][1] if len(values) == 1 else None
    if isinstance(whole, list):
        return Rows.of(rows.name, whole)
    if isinstance(whole, Mapping) and len(whole) == 1:  # such as {"predictions": [...]}
        [(name, inner)] = whole.items()
        if _is_heading(name) and isinstance(inner, list):
            return Rows.of(rows.name, inner)
    rows = replace(rows, read=lambda: iter(values))
    parts = unwrap(rows, {}) if isinstance(whole, Mapping) and "candidates" not in whole else [rows]
    return parts[0] if len(parts) == 1 else rows


def _only_sheet(sheets: list[Rows], name: str) -> Rows:
    usable = sheets if len(sheets) == 1 else [sheet for sheet in sheets if _header(sheet, {})]
    if len(usable) != 1:
        raise UserError(f"{name}: expected one sheet of replies, but found {len(usable)}. {_ADVICE}.")
    return usable[0]


def _text_records(document: Document, columns: Columns) -> Rows:
    """Read a text file as a table or as one reply a line. A few commas, quotes or tabs do not make a table."""
    lines = list(enumerate(iter_lines(document.text), 1))
    tabbed = sum("\t" in line for line in document.head)
    is_table = document.suffix in (".csv", ".tsv") or (tabbed > 1 and 2 * tabbed > len(document.head))
    if document.head and (is_table or _opens_with_header(document.head[0])):
        rows = delimited.read(document)[0]
        if rows.shape == "tabbed" or not _is_prose(document, rows, columns):
            return _table_records(rows, columns)
        cells = dict(rows.read())
        lines = [(number, cells[number][0] if len(cells[number]) == 1 else lines[number - 1][1]) for number in cells]
        lines = lines[bool(_is_heading(lines[0][1])) :]
    numbers = [_LINE_NUMBER.match(line + " ") for _, line in lines]
    counted = [int(number[1]) if number else None for number in numbers]
    if len(lines) > 2 and counted in (list(range(len(lines))), list(range(1, len(lines) + 1))):
        bare = [(place, _LINE_NUMBER.sub("", line + " ", count=1)) for place, line in lines]
        lines = bare if any(line.strip() for _, line in bare) else lines
    return Rows(document.name, "line", lambda: iter(lines))


def _opens_with_header(line: str) -> bool:
    cells = [cell.strip(' "') for cell in re.split("[\t,;|]", line)]
    named = [cell for cell in cells if _is_heading(cell)]
    if len(cells) == 1:  # a word such as "answer" may be a reply
        return any(pattern.fullmatch(plain_name(cell)) for cell in named for pattern in _REPLY_NAMES[:2])
    return bool(named) and all(cell in named or role_of(cell) or plain_name(cell).endswith("id") for cell in cells)


def _is_heading(cell: str) -> bool:
    return bool(_NAME.fullmatch(cell)) and any(x.fullmatch(plain_name(cell)) for x in _REPLY_NAMES)


def _is_prose(document: Document, rows: Rows, columns: Columns) -> bool:
    """Whether a CSV file is one reply a line, with commas that nobody quoted."""
    table = [cells for _, cells in rows.read() if any(cells)]
    if header := _header(rows, columns):
        return len(header[1]) == 1 and header[0] == 1 and any(len(cells) > 1 for cells in table)
    widths = {len(cells) for cells in table}
    if widths == {2} and all(_TYPED_COMMA.fullmatch(line) for line in document.head):
        raise UserError(f"{rows.title}: {_UNCLEAR}.")
    return 1 in widths and len(widths) > 1


def _header(rows: Rows, columns: Columns) -> tuple[int, list[str]] | None:
    filled = ((number, cells) for number, cells in rows.read() if any(cells))
    for index, (number, cells) in enumerate(islice(filled, HEADER_SEARCH)):
        if index == 0 and cells == ["", "0"]:  # a list, saved by pandas
            return number, ["", "response"]
        layout = _layout(cells, columns)
        if index == 0 and any(role_of(cell) for cell in cells) and all(map(_NAME.fullmatch, filter(None, cells))):
            return number, cells
        if any(map(_NAME.fullmatch, layout["response"])):
            surely = any(x.fullmatch(plain_name(layout["response"][0])) for x in _REPLY_NAMES[:2])
            if index == 0 or layout["post"] or surely:
                return number, cells
    return None


def _table_records(rows: Rows, columns: Columns) -> Rows:
    start, names = _header(rows, columns) or (0, _unnamed_columns(rows))
    width = max((place for place, name in enumerate(names, 1) if name.strip()), default=1)
    if repeated := [name for name in names if _is_heading(name) and names.count(name) > 1]:
        raise UserError(f"{rows.title}: there is more than one column '{repeated[0]}'.")

    def read() -> Iterator[tuple[int, dict[str, str]]]:
        # In a table of one column, an empty row is an empty reply.
        for number, cells in with_empty_rows(rows) if len(names) == 1 else rows.read():
            if any(map(str.strip, cells[len(names) :])):
                raise UserError(f"{rows.title}, {rows.unit} {number}: the row has more cells than the header.")
            if number > start and cells != names and (len(names) == 1 or any(map(str.strip, cells[:width]))):
                yield number, dict(zip(names, chain(cells, [""] * len(names)), strict=False))

    return replace(rows, read=read)


def _unnamed_columns(rows: Rows) -> list[str]:
    """Names for a table without a header: any ids and scores, perhaps the post, and last the reply."""
    table = [cells for _, cells in rows.read() if any(map(str.strip, cells))]
    width = max((place for cells in table for place, cell in enumerate(cells, 1) if cell.strip()), default=1)
    columns = [[cells[place].strip() for cells in table if place < len(cells)] for place in range(width)]
    texts = [place for place, column in enumerate(columns[:-1]) if not all(_ID.fullmatch(x) for x in column if x)]
    ends_in_ids = width > 1 and all(_ID.fullmatch(cell) for cell in columns[-1])
    ragged = rows.shape == "table" and len({len(cells) for cells in table}) > 1
    if len(texts) > 1 or (texts and ends_in_ids) or ragged:
        raise UserError(f"{rows.title}: {_UNCLEAR}.")
    if width > 1 and not texts and all(cell.isdecimal() for cell in columns[0]):
        ids = list(map(int, columns[0]))
        if ids != sorted(ids):
            raise UserError(f"{rows.title}: the ids are out of order. Put the replies in the order of the references.")
    return [*("post" if place in texts else f"column {place + 1}" for place in range(width - 1)), "response"]
