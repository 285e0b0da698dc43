"""Plain text with one post or reply a line, and parallel files of it."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import PurePath

from latentgen.corpus.cells import find_header, find_log_header
from latentgen.corpus.columns import Columns, numbered_layout, role_of
from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.formats import delimited, format_of
from latentgen.files.rows import Numbered, Rows
from latentgen.files.text import iter_lines


def is_plain(document: Document, columns: Columns, least_tabbed_lines: int) -> bool:
    """Whether the document is plain lines of text. A few commas, quotes or tabs do not make a table."""
    if format_of(document) is not delimited or document.suffix == ".csv" or numbered_layout(columns):
        return False
    tabbed = sum("\t" in line for line in document.head)
    if tabbed and document.suffix == ".tsv":
        return False
    if tabbed >= least_tabbed_lines and document.mostly(lambda line: "\t" in line):
        return False
    try:
        rows = delimited.read(document)[0]
        # Prose can read like the header of a log, but hardly like one that has a conversation or a time too.
        log = None if columns else find_log_header(rows, named_speakers=True)
        if log and (log[2].role is not None or len(log[1]) > 2):
            return False
        header = find_header(rows, columns, needs_replies=not columns)
        widths = [len(cells) for _, cells in islice(rows.read(), len(document.head)) if any(cells)]
    except UserError:  # prose need not be valid CSV
        return True
    if header is None or not (columns or header.layout.response):
        return True
    return 2 * widths.count(len(header.names)) <= len(widths)  # a post can happen to read like a header


def pair_up(documents: Sequence[Document]) -> list[tuple[Document, Document]]:
    """Pair each file of posts with its file of replies: by their names, or else by their order if there are two."""
    for document in documents:
        if not document.head:
            raise UserError(f"{document.name}: the file is empty.")
    roles = [role_in_name(document.name) for document in documents]
    posts = [document for document, role in zip(documents, roles, strict=True) if role == "post"]
    replies = [document for document, role in zip(documents, roles, strict=True) if role == "response"]
    if 2 * len(posts) == 2 * len(replies) == len(documents):
        return list(zip(posts, replies, strict=True))
    if len(documents) == 2 and len(posts) < 2 and len(replies) < 2:
        first, second = documents
        return [(second, first) if roles[0] == "response" or roles[1] == "post" else (first, second)]
    names = ", ".join(document.name for document in documents)
    raise UserError(
        f"{names}: found no header, and no tab between post and reply. Give parallel files in twos "
        "(NAME.post NAME.response), or a table's columns by name or number (--columns post=1,response=2)."
    )


def parallel_rows(posts: Document, replies: Document) -> Rows:
    # Blank lines at the end do not count, or one there could hide one that shifted the lines above it.
    texts = [document.text.rstrip() for document in (posts, replies)]
    check_aligned(
        [(document.name, list(iter_lines(text))) for document, text in zip((posts, replies), texts, strict=True)]
    )

    def read() -> Numbered:
        pairs = enumerate(zip(*map(iter_lines, texts), strict=True), 1)
        return ((number, pair) for number, pair in pairs if pair[0].strip() or pair[1].strip())

    return Rows(f"{posts.name} + {replies.name}", "line", read)


def check_aligned(files: Sequence[tuple[str, Sequence[str]]]) -> None:
    """Refuse line-aligned files, given as names and lines, that differ in length."""
    if len({len(lines) for _, lines in files}) == 1:
        return
    counts = ", ".join(f"{name} has {len(lines):,}" for name, lines in files)
    name, lines = max(files, key=lambda file: len(file[1]))
    blank = next((number for number, line in enumerate(lines, 1) if not line.strip()), None)
    hint = f" Line {blank} of {name} is blank." if blank else ""
    raise UserError(f"Line-aligned files must have the same number of lines, but {counts}.{hint}")


def role_in_name(name: str) -> str | None:
    roles = [role_of(word) for word in re.split(r"[\W_\d]+", PurePath(name).name) if word.lower() != "text"]
    return next((role for role in reversed(roles) if role in ("post", "response")), None)
