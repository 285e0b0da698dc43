"""What replies are scored against: the posts, their references if there are any, and their language."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from latentgen.corpus.bags import Bag
from latentgen.corpus.columns import Columns
from latentgen.corpus.reading import read_bags, read_posts, read_references
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.speakers import ReplyAs
from latentgen.corpus.turns import clean_text, clean_texts, legible
from latentgen.errors import UserError
from latentgen.files.rows import Rows
from latentgen.files.text import StrPath, name_of, read_lines
from latentgen.metrics.measures import require_references
from latentgen.reports.replies import as_paths, match_posts
from latentgen.reports.reply_files import Replies
from latentgen.text.languages import detect_language

Refs = StrPath | Sequence[StrPath] | Sequence[str | Sequence[str] | Bag | Mapping[str, Any]]
Posts = StrPath | Sequence[str]


def matched_bags(
    systems: Sequence[Replies],
    refs: Refs | None,
    posts: Posts | None,
    columns: Columns | None,
    encoding: str | None,
    reply_as: ReplyAs = None,
) -> list[Bag]:
    """The posts and references, with every system's replies put in their order."""
    if refs is not None:
        paths = as_paths(refs)
        if paths and isinstance(posts, str | os.PathLike):
            bags = read_references(paths, posts, columns, encoding, reply_as)
        else:
            bags = (
                read_references(paths, None, columns, encoding, reply_as)
                if paths
                else _listed_bags(refs, columns, reply_as)
            )
            bags = _with_posts(bags, read_lines(posts, encoding) if isinstance(posts, str | os.PathLike) else posts)
        require_references(bags)
        return match_posts(systems, bags, ", ".join(map(name_of, paths)) if paths else "the references")
    if isinstance(posts, str | os.PathLike):
        bags = [Bag(legible(bag.post), context=bag.context) for bag in read_posts(posts, columns, encoding, reply_as)]
        return match_posts(systems, bags, name_of(posts))
    if posts is not None:
        return match_posts(systems, _with_posts([Bag("")] * len(posts), posts), "the posts")
    return match_posts(systems, [Bag("")] * len(systems[0].candidates), systems[0].source)


def language_of(bags: Sequence[Bag], *, needs_words: bool, replies: Iterable[str] = ()) -> str:
    """Detect the language of the bags and replies. An unsupported one is `given`, or an error if `needs_words`."""
    texts = [*(text for bag in bags for text in (bag.post, *bag.responses)), *replies]
    try:
        return detect_language([text for text in texts if text])
    except UserError:
        if needs_words:
            raise
        return "given"


def _listed_bags(refs: Any, columns: Mapping[str, str] | None, reply_as: ReplyAs) -> list[Bag]:
    if len(refs) and all(isinstance(item, Mapping) for item in refs):
        return read_bags(refs, columns, reply_as=reply_as)
    log, bags = RowLog(), []
    for item in log.follow(Rows.of("refs", refs)):
        bags.append(item if isinstance(item, Bag) else Bag("", tuple(dict.fromkeys(clean_texts(item, log)))))
    return bags


def _with_posts(bags: list[Bag], posts: Sequence[str] | None) -> list[Bag]:
    if posts is None:
        return bags
    if len(posts) != len(bags):
        raise UserError(f"There are {len(posts)} posts, and references for {len(bags)}.")
    log = RowLog()
    cleaned = [clean_text(post, log) for post in log.follow(Rows.of("posts", posts))]
    return [replace(bag, post=post) for bag, post in zip(bags, cleaned, strict=True)]
