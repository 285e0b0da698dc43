"""Corpora, posts and references as bags."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from latentgen.corpus.bags import Bag
from latentgen.errors import UserError
from latentgen.files.text import StrPath, read_lines


def parse_columns(text: str | None) -> dict[str, str] | None:
    if text is None:
        return None
    return {role.strip(): name.strip() for role, _, name in (part.partition("=") for part in text.split(","))}


def read_bags(sources: Any, columns: Mapping[str, str] | None = None) -> list[Bag]:
    """One bag for each distinct post and context, in first-seen order."""
    paths = [sources] if isinstance(sources, str | os.PathLike) else sources
    return _merge(
        bag for path in paths for bag in (_parse(read_lines(path), path) if not isinstance(path, Bag) else [path])
    )


def read_posts(path: StrPath, columns: Mapping[str, str] | None = None) -> list[Bag]:
    lines = read_lines(path)
    return _merge(_parse(lines, path)) if _is_corpus(lines) else [Bag(line) for line in lines]


def read_references(
    paths: Sequence[StrPath], posts: StrPath | None = None, columns: Mapping[str, str] | None = None
) -> list[Bag]:
    files = [read_lines(path) for path in paths]
    if all(map(_is_corpus, files)):
        return read_bags(paths, columns)
    post_lines = read_lines(posts) if posts else [""] * len(files[0])
    if len({len(lines) for lines in [*files, post_lines]}) > 1:
        raise UserError(f"The files have unequal numbers of lines: {[len(lines) for lines in [*files, post_lines]]}.")
    return [Bag(post, tuple(filter(str.strip, row))) for post, *row in zip(post_lines, *files, strict=True)]


def _is_corpus(lines: list[str]) -> bool:
    return bool(lines) and all(line.startswith("{") or "\t" in line for line in lines if line)


def _parse(lines: list[str], path: StrPath) -> Iterator[Bag]:
    for number, line in enumerate(lines, 1):
        if line.startswith("{"):
            row = json.loads(line)
            yield Bag(row["post"], tuple(row.get("responses", ())), tuple(row.get("context", ())))
        elif line.count("\t") == 1:
            post, response = line.split("\t")
            yield Bag(post, (response,))
        elif line.strip():
            raise UserError(f"{path}, line {number}: expected a post, a tab and a response.")


def _merge(bags: Iterable[Bag]) -> list[Bag]:
    merged: dict[tuple[str, tuple[str, ...]], dict[str, None]] = {}
    for bag in bags:
        merged.setdefault((bag.post, bag.context), {}).update(dict.fromkeys(bag.responses))
    return [Bag(post, tuple(responses), context) for (post, context), responses in merged.items()]
