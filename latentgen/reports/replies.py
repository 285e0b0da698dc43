"""Systems' replies, from files or lists, and the check that they answer the right posts."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from latentgen.candidate import Candidate
from latentgen.corpus.bags import Bag
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.splitting import post_key
from latentgen.corpus.turns import clean_text, legible
from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.rows import Rows
from latentgen.files.text import StrPath, iter_lines, name_of
from latentgen.reports.controls import DESCRIPTIONS

Reply = str | Candidate | Sequence[str | Candidate]  # one reply to a post, or several, best first
Source = StrPath | Sequence[Reply]
Hypotheses = Source | Sequence[StrPath] | Mapping[str, Source]


@dataclass
class Replies:
    source: str  # what messages call them
    candidates: list[list[Candidate]]
    posts: dict[str, Bag] = field(default_factory=dict)  # by file and line, where the file names them


class _Generated(BaseModel):
    """A line of `generate --json`."""

    post: str = ""
    context: list[str] = []
    candidates: list[Candidate]


def as_paths(value: Any) -> list[StrPath] | None:
    """The files that an argument names, or None if it holds the texts themselves."""
    if isinstance(value, str | os.PathLike):
        return [value]
    # Unlike Path.is_file, os.path.isfile does not raise on a reply that is too long for a file's name.
    named = (isinstance(x, os.PathLike) or (isinstance(x, str) and os.path.isfile(x)) for x in value)  # noqa: PTH113
    return list(value) if len(value) and all(named) else None


def read_systems(hypotheses: Hypotheses) -> dict[str, Replies]:
    if isinstance(hypotheses, Mapping):
        return {name: _read(source, name) for name, source in hypotheses.items()}
    if paths := as_paths(hypotheses):
        return read_files(paths)
    return {"system": _read(hypotheses, "system")}


def read_files(paths: Sequence[StrPath]) -> dict[str, Replies]:
    """Each file's replies, under the shortest name that tells it from the other files and from the controls."""
    short = [Path(name_of(path)).name for path in paths]
    systems: dict[str, Replies] = {}
    for path, name in zip(paths, short, strict=True):
        name = unique = name if short.count(name) == 1 else name_of(path)
        copy = 1
        while unique in systems or unique in DESCRIPTIONS:
            copy += 1
            unique = f"{name} ({copy})"
        systems[unique] = _read_file(path)
    return systems


def match_posts(systems: Iterable[Replies], bags: Sequence[Bag], source: str) -> list[Bag]:
    """Check that every system answers these bags in order. Bags with no post take it from a file that names it."""
    bags = list(bags)
    for replies in systems:
        if len(replies.candidates) != len(bags):
            raise UserError(_count_message(replies, bags, source))
        for place, (line, asked) in enumerate(replies.posts.items()):
            post = asked.post
            if not bags[place].post.strip():
                bags[place] = replace(bags[place], post=post, context=asked.context)
            elif post and post_key(post) != post_key(bags[place].post):
                raise UserError(
                    f"{line}: these replies answer {post[:40]!r}, but post {place + 1} "
                    f"of {source} is {bags[place].post[:40]!r}. Both must have the same posts in the same order."
                )
    return bags


def _count_message(replies: Replies, bags: Sequence[Bag], source: str) -> str:
    count = len(replies.candidates)
    hint = "Give one line for each post, and a blank line for an empty reply."
    if count == sum(len(bag.responses) for bag in bags):
        hint = "Give one line for each distinct post, not one for each reference."
    elif count > len(bags) and not any(c.text.strip() for group in replies.candidates[len(bags) :] for c in group):
        hint = "A blank line counts as an empty reply: remove those at the end."
    return f"{replies.source} has replies to {count} posts, but there are {len(bags)} in {source}.\n{hint}"


def _read(source: Any, name: str) -> Replies:
    if isinstance(source, str | os.PathLike):
        return _read_file(source)
    log, candidates = RowLog(), []
    for reply in log.follow(Rows.of(name, source)):
        group = reply if isinstance(reply, list | tuple) else [reply]
        if not all(isinstance(item, str | Candidate) for item in group):
            raise log.error("expected a text, a Candidate or a list of them")
        candidates.append([_cleaned(item, log) for item in group])
    return Replies(name, candidates)


def _read_file(path: StrPath) -> Replies:
    document, log = Document(path), RowLog()
    if not document.text:
        raise UserError(f"{document.name} is empty: it has 0 lines.")
    lines = log.follow(Rows(document.name, "line", lambda: enumerate(iter_lines(document.text), start=1)))
    if not _is_json_lines(document.head):
        return Replies(document.name, [[_cleaned(line, log)] for line in lines])
    replies = Replies(document.name, [])
    for line in filter(str.strip, lines):
        row = _parse(line, log.place)
        replies.candidates.append([_cleaned(candidate, log) for candidate in row.candidates])
        replies.posts[log.place] = Bag(legible(row.post), context=tuple(map(legible, row.context)))
    return replies


def _cleaned(reply: str | Candidate, log: RowLog) -> Candidate:
    """Cleaned as references are, so that an invisible character or a decomposed accent costs no match."""
    candidate = Candidate(reply) if isinstance(reply, str) else reply
    return replace(candidate, text=clean_text(candidate.text, log))


def _is_json_lines(lines: Sequence[str]) -> bool:
    # One reply that happens to be JSON does not make the file so, and one damaged line does not make it text.
    return any('"candidates":' in line for line in lines) or (bool(lines) and all(map(_is_json_object, lines)))


def _is_json_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except ValueError:
        return False


def _parse(line: str, place: str) -> _Generated:
    try:
        return _Generated.model_validate_json(line)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise UserError(
            f"{place}: {where + ': ' if where else ''}{fault['msg']}.\n"
            'Give one reply a line, or lines as `generate --json` writes them: {"candidates": [{"text": "..."}]}.'
        ) from None
