"""Reading corpora, posts and references as bags, from any source. `docs/data.md` has the rules."""

import logging
import os
from collections.abc import Sequence
from typing import Any

from latentgen.corpus.bags import Bag
from latentgen.corpus.collecting import BagCollector, Purpose
from latentgen.corpus.columns import Columns, checked_columns, parse_columns
from latentgen.corpus.plain import check_aligned, role_in_name
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.sources import Source, open_source, open_sources
from latentgen.corpus.speakers import ReplyAs
from latentgen.corpus.turns import clean_texts
from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.rows import Rows
from latentgen.files.text import StrPath, iter_lines, name_of

__all__ = ["parse_columns", "read_bags", "read_corpus", "read_posts", "read_references", "read_test_set"]

logger = logging.getLogger(__name__)

_LEAST_TABBED_LINES = 2  # where plain lines are the usual input, a single tab is a stray one


def read_bags(
    sources: Any, columns: Columns | None = None, encoding: str | None = None, reply_as: ReplyAs = None
) -> list[Bag]:
    """One bag for each distinct post and context, in first-seen order, with its replies once each.

    `sources` is a path or Hub name, a list of them, a `datasets.Dataset`, or a list of dicts, dialogues or bags.
    `encoding` is that of any file that is not Unicode. By default it is detected.
    `reply_as` names the speaker, or the speakers, whose turns in a chat are the replies.
    """
    return read_corpus(sources, columns, encoding, reply_as)[0]


def read_corpus(
    sources: Any, columns: Columns | None = None, encoding: str | None = None, reply_as: ReplyAs = None
) -> tuple[list[Bag], list[str]]:
    """The bags of `read_bags`, and the names of the speakers in their chats."""
    columns = checked_columns(columns)
    collector = _collect(open_sources(sources, columns, encoding), columns, "pairs", reply_as)
    return collector.bags(), sorted(collector.speakers)


def read_test_set(
    sources: Any, columns: Columns | None = None, encoding: str | None = None, reply_as: ReplyAs = None
) -> list[Bag]:
    """As `read_bags`, except that a post without a reference is an error."""
    columns = checked_columns(columns)
    return _collect(open_sources(sources, columns, encoding), columns, "references", reply_as).bags()


def read_posts(
    path: StrPath, columns: Columns | None = None, encoding: str | None = None, reply_as: ReplyAs = None
) -> list[Bag]:
    """A bag for every line of plain text, blank and repeated lines too; or a corpus's bags, with or without replies."""
    columns = checked_columns(columns)
    source = open_source(path, columns, _LEAST_TABBED_LINES, encoding)
    if isinstance(source, Document):
        return [Bag(line) for line in iter_lines(source.text)]
    return _collect([source], columns, "posts", reply_as).bags()


def read_references(
    paths: StrPath | Sequence[StrPath],
    posts: StrPath | None = None,
    columns: Columns | None = None,
    encoding: str | None = None,
    reply_as: ReplyAs = None,
) -> list[Bag]:
    """A corpus's bags, or a bag for each line of line-aligned reference files, with its post from `posts`."""
    columns = checked_columns(columns)
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    opened = [open_source(path, columns, _LEAST_TABBED_LINES, encoding) for path in listed]
    documents = [item for item in opened if isinstance(item, Document)]
    corpora = [item for item in opened if isinstance(item, Source)]
    if not opened:
        raise UserError("No reference file was given.")
    if documents and corpora:
        raise UserError(
            f"{corpora[0].name} is a corpus, but {documents[0].name} has one reference a line. Give one kind only."
        )
    if documents:
        return _aligned_references(documents, posts, columns, encoding, reply_as)
    if posts is not None:
        logger.warning("Note: %s is not used, since %s has its own posts.", name_of(posts), corpora[0].name)
    return _collect(corpora, columns, "references", reply_as).bags()


def _collect(sources: list[Source], columns: Columns, purpose: Purpose, reply_as: ReplyAs) -> BagCollector:
    collector = BagCollector(columns, purpose, reply_as)
    while sources:
        collector.add(sources.pop(0))  # each file's text is freed once it is read
    return collector


def _aligned_references(
    documents: list[Document], posts: StrPath | None, columns: Columns, encoding: str | None, reply_as: ReplyAs
) -> list[Bag]:
    named_as_posts = [document for document in documents if role_in_name(document.name) == "post"]
    if posts is None and len(named_as_posts) == 1 < len(documents):  # parallel files, as training takes them
        logger.warning("Note: taking %s for the posts, because of its name.", named_as_posts[0].name)
        documents = [document for document in documents if document not in named_as_posts]
        return _align(documents, (named_as_posts[0].name, [Bag(line) for line in iter_lines(named_as_posts[0].text)]))
    return _align(
        documents, None if posts is None else (name_of(posts), read_posts(posts, columns, encoding, reply_as))
    )


def _align(documents: list[Document], posts: tuple[str, list[Bag]] | None) -> list[Bag]:
    files = [(document.name, list(iter_lines(document.text))) for document in documents]
    for name, lines in files:
        if not lines:
            raise UserError(f"{name}: the file is empty.")
    if posts is None:
        check_aligned(files)
        asked = [Bag("")] * len(files[0][1])
    else:
        posts_name, asked = posts
        check_aligned([*files, (posts_name, [bag.post for bag in asked])])

    aligned = zip(*(lines for _, lines in files), strict=True)
    rows = Rows(" + ".join(name for name, _ in files), "line", lambda: enumerate(aligned, 1))
    log, bags = RowLog(), []
    for bag, row in zip(asked, log.follow(rows), strict=True):
        references = tuple(dict.fromkeys(clean_texts(row, log)))
        if not references:
            raise log.error("there is no reference on this line")
        bags.append(Bag(bag.post, references, bag.context))
    return bags
