"""Systems' replies, from files or lists, matched to the posts that they answer."""

import os
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from latentgen.candidate import Candidate
from latentgen.corpus.bags import Bag
from latentgen.corpus.columns import Columns
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.splitting import post_key
from latentgen.errors import UserError
from latentgen.files.rows import Rows
from latentgen.files.text import StrPath, name_of
from latentgen.reports.controls import DESCRIPTIONS
from latentgen.reports.reply_files import Replies, read_reply_file

Reply = str | Candidate | Sequence[str | Candidate]  # one reply to a post, or several, best first
Source = StrPath | Sequence[Reply]
Hypotheses = Source | Sequence[StrPath] | Mapping[str, Source]


def as_paths(value: Any) -> list[StrPath] | None:
    """The files that an argument names, or None if it holds the texts themselves."""
    if isinstance(value, str | os.PathLike):
        return [value]
    # Unlike Path.is_file, os.path.isfile does not raise on a reply that is too long for a file's name.
    named = (isinstance(x, os.PathLike) or (isinstance(x, str) and os.path.isfile(x)) for x in value)  # noqa: PTH113
    return list(value) if len(value) and all(named) else None


def read_systems(
    hypotheses: Hypotheses, columns: Columns | None = None, encoding: str | None = None
) -> dict[str, Replies]:
    if isinstance(hypotheses, Mapping):
        return {name: _read(source, name, columns, encoding) for name, source in hypotheses.items()}
    if paths := as_paths(hypotheses):
        return read_files(paths, columns, encoding)
    return {"system": _read(hypotheses, "system", columns, encoding)}


def read_files(
    paths: Sequence[StrPath], columns: Columns | None = None, encoding: str | None = None
) -> dict[str, Replies]:
    """Each file's replies, under the shortest name that tells it from the other files and from the controls."""
    short = [Path(name_of(path)).name for path in paths]
    systems: dict[str, Replies] = {}
    for path, name in zip(paths, short, strict=True):
        name = unique = name if short.count(name) == 1 else name_of(path)
        copy = 1
        while unique in systems or unique in DESCRIPTIONS:
            copy += 1
            unique = f"{name} ({copy})"
        systems[unique] = read_reply_file(path, columns, encoding)
    return systems


def match_posts(systems: Iterable[Replies], bags: Sequence[Bag], source: str) -> list[Bag]:
    """Put every system's replies in the order of the bags. Bags with no post take it from a file that names it."""
    bags = list(bags)
    for replies in systems:
        named = list(replies.posts.values())
        if len(named) == len(replies.candidates) and all(bag.post.strip() for bag in (*named, *bags)):
            replies.order = _places(replies, bags, source)
            replies.candidates = [group for _, group in sorted(zip(replies.order, replies.candidates, strict=True))]
            named = [bag for _, bag in sorted(zip(replies.order, named, strict=True))]
            if not any(bag.context for bag in bags):
                bags = [replace(bag, context=asked.context) for bag, asked in zip(bags, named, strict=True)]
            continue
        if len(replies.candidates) != len(bags):
            raise UserError(_count_message(replies, bags, source))
        for place, (line, asked) in enumerate(replies.posts.items()):
            post = asked.post
            if not bags[place].post.strip():
                bags[place] = replace(bags[place], post=post, context=asked.context)
            elif post and post_key(post) != post_key(bags[place].post):
                raise UserError(
                    f"{line}: these replies answer {post[:40]!r}, but post {place + 1} of {source} is "
                    f"{bags[place].post[:40]!r}. Unless every row of both has its post, they must be in the same order."
                )
    return bags


def _places(replies: Replies, bags: Sequence[Bag], source: str) -> list[int]:
    """The bag that each row answers. Equal posts are told apart by their contexts, or else taken in order."""
    rows = list(replies.posts.values())
    places: dict[int, int] = {}
    for key in (attrgetter("post", "context"), context_key, _post_key):
        taken = set(places.values())
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for place, bag in enumerate(bags):
            if place not in taken:
                waiting[key(bag)].append(place)
        for row, asked in enumerate(rows):
            if row not in places and (free := waiting[key(asked)]):
                places[row] = free.popleft()

    for row, (line, asked) in enumerate(replies.posts.items()):
        if row in places:
            continue
        if _post_key(asked) in map(_post_key, bags):
            raise UserError(
                f"{line}: the post {asked.post[:40]!r} has more rows here than in {source}. "
                "Give one row for each post, with any further candidates in a list."
            )
        raise UserError(f"{line}: the post {asked.post[:40]!r} is not in {source}.")
    if missing := sorted(set(range(len(bags))) - set(places.values())):
        raise UserError(
            f"{replies.source} has no reply to {len(missing):,} of the {len(bags):,} posts in {source}. "
            f"The first is post {missing[0] + 1}, {bags[missing[0]].post[:40]!r}."
        )
    return [places[row] for row in range(len(rows))]


def context_key(bag: Bag) -> tuple[str, ...]:
    return tuple(map(post_key, (bag.post, *bag.context)))


def _post_key(bag: Bag) -> Hashable:
    return post_key(bag.post)


def _count_message(replies: Replies, bags: Sequence[Bag], source: str) -> str:
    count = len(replies.candidates)
    hint = "Give one line for each post, and a blank line for an empty reply."
    if count == sum(len(bag.responses) for bag in bags):
        hint = "Give one line for each distinct post, not one for each reference."
    elif count > len(bags) and not any(c.text.strip() for group in replies.candidates[len(bags) :] for c in group):
        hint = "A blank line counts as an empty reply: remove those at the end."
    elif count == len(bags) + 1:
        hint += " If the first line is a header, name the column `response`."
    return f"{replies.source} has replies to {count} posts, but there are {len(bags)} in {source}.\n{hint}"


def _read(source: Any, name: str, columns: Columns | None, encoding: str | None) -> Replies:
    if isinstance(source, str | os.PathLike):
        return read_reply_file(source, columns, encoding)
    log, replies = RowLog(), Replies(name)
    for reply in log.follow(Rows.of(name, source)):
        group = reply if isinstance(reply, list | tuple) else [reply]
        if not all(isinstance(item, str | Candidate) for item in group):
            raise log.error("expected a text, a Candidate or a list of them")
        replies.add(group, log)
    return replies
