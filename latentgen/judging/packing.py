"""Running many replies behind one copy of their post. Several posts share a row, kept apart by the attention mask."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

_ROW_TOKENS = 384  # enough for fast products, while attention stays a small part of the work
_LONGEST_ROW = 1024  # a post with more replies than fit is encoded again


class Segment(NamedTuple):
    ids: Sequence[int]
    positions: Sequence[int]


class Group(NamedTuple):
    prefix: Segment
    suffixes: Sequence[Segment]  # each sees the prefix and itself


class Row(NamedTuple):
    ids: Tensor  # [1, T]
    positions: Tensor  # [1, T]
    mask: Tensor  # [1, 1, T, T], added to the attention scores
    suffixes: list[range]  # where each suffix lies
    prefix_ends: list[int]  # for each suffix, the last token of its prefix


def pack(groups: Sequence[Group], device: torch.device) -> Iterator[Row]:
    """Rows that hold every suffix, in order."""
    row: list[Group] = []
    for group in (part for whole in groups for part in _parts(whole)):
        if row and sum(map(_size, row)) + _size(group) > _ROW_TOKENS:
            yield _row(row, device)
            row = []
        row.append(group)
    if row:
        yield _row(row, device)


def _size(group: Group) -> int:
    return sum(len(segment.ids) for segment in (group.prefix, *group.suffixes))


def _parts(group: Group) -> Iterator[Group]:
    longest = max(_ROW_TOKENS, min(_LONGEST_ROW, 8 * len(group.prefix.ids)))
    suffixes: list[Segment] = []
    for suffix in group.suffixes:
        if suffixes and _size(Group(group.prefix, [*suffixes, suffix])) > longest:
            yield Group(group.prefix, suffixes)
            suffixes = []
        suffixes.append(suffix)
    if suffixes:
        yield Group(group.prefix, suffixes)


def _row(groups: Sequence[Group], device: torch.device) -> Row:
    tokens: list[tuple[int, ...]] = []  # id, position, where its segment starts, where its prefix starts
    suffixes, prefix_ends = [], []
    for group in groups:
        first = len(tokens)
        for number, (ids, positions) in enumerate((group.prefix, *group.suffixes)):
            start = len(tokens)
            tokens += [
                (*token, start, first if group.prefix.ids else start) for token in zip(ids, positions, strict=True)
            ]
            if number:
                suffixes.append(range(start, len(tokens)))
                prefix_ends.append(first + len(group.prefix.ids) - 1)
    ids, positions, segment, prefix = torch.tensor(tokens, device=device).T
    sees = (segment[:, None] == segment) | (prefix[:, None] == segment)
    mask = torch.where(sees.tril(), 0.0, torch.finfo(torch.float32).min)
    return Row(ids[None], positions[None], mask[None, None], suffixes, prefix_ends)
