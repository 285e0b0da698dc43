"""Sequences of unequal length without padding.

Tokens travel packed, as [T, D], so that no linear layer works on padding. Only attention needs a rectangle, and for it
several sequences share each row of a grid, kept apart by a mask.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.compiler import is_exporting

IMPOSSIBLE = -1e9  # finite, so that no softmax or gradient becomes NaN


class Grid(NamedTuple):
    """The cell of each packed token."""

    row: Tensor  # [T]
    cell: Tensor  # [T], counted along the rows
    owners: Tensor  # [G, C]: the sequence in each cell, or -1

    @property
    def full(self) -> bool:
        """Whether no cell is free. An exported graph cannot count on that."""
        return not is_exporting() and self.cell.numel() == self.owners.numel()

    @classmethod
    def place(cls, owner: Tensor, row: Tensor, rows: int) -> Self:
        """Put each token in the next free cell of its row. Rows must be in ascending order."""
        column = places_in_runs(row)
        columns = int(column.max()) + 1
        cell = row * columns + column
        owners = owner.new_full((rows * columns,), -1).index_copy_(0, cell, owner)
        return cls(row, cell, owners.view(rows, columns))

    def spread(self, tokens: Tensor) -> Tensor:
        """[T, ...] to [G, C, ...], with zeros in the free cells."""
        if not self.full:
            tokens = tokens.new_zeros(self.owners.numel(), *tokens.shape[1:]).index_copy_(0, self.cell, tokens)
        return tokens.reshape(self.owners.shape + tokens.shape[1:])

    def pack(self, cells: Tensor) -> Tensor:
        """[G, C, ...] to [T, ...]."""
        return cells.flatten(0, 1) if self.full else cells.flatten(0, 1).index_select(0, self.cell)

    def sees(self, key_owners: Tensor) -> Tensor:
        """[G, 1, C, C'], to add to scores: a token attends within its own sequence."""
        return torch.where(self.owners[:, None, :, None] == key_owners[:, None, None, :], 0.0, IMPOSSIBLE)


class View(NamedTuple):
    """How tokens attend to other sequences than their own."""

    grid: Grid  # of the tokens
    reads: Tensor  # [G]: the row of the sequences' grid that each of these rows reads
    mask: Tensor  # [G, 1, C, C']


class Sequences(NamedTuple):
    """Sequences of ids, end to end."""

    ids: Tensor  # [T]
    owner: Tensor  # [T]: the sequence that each token belongs to
    position: Tensor  # [T]: its place in that sequence
    rows: Tensor  # the grid row of each sequence
    grid: Grid

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]], device: torch.device) -> Self:
        lengths = [len(sequence) for sequence in sequences]
        rows = _share_rows(lengths)
        ids = torch.as_tensor(np.fromiter(chain.from_iterable(sequences), np.int64, sum(lengths)), device=device)
        owner = owners(lengths, device)
        row_of = torch.tensor(rows, device=device)
        return cls(ids, owner, places_in_runs(owner), row_of, Grid.place(owner, row_of[owner], rows[-1] + 1))

    def shifted(self, first: int) -> Tensor:
        """The id before each token."""
        return torch.where(self.position == 0, first, self.ids.roll(1))

    def total(self, values: Tensor) -> Tensor:
        """From a value for each token to their sum for each sequence."""
        return values.new_zeros(len(self.rows)).index_add(0, self.owner, values)

    def readers(self, sequence: Tensor) -> View:
        """For other tokens that each attend to a `sequence`.

        The readers of a busy row spill over into further rows, or one large bag would set the width for all.
        """
        row = self.rows[sequence]
        width = -(-len(row) // len(self.grid.owners))
        opens_row = places_in_runs(row) % width == 0
        reads = row[opens_row]
        grid = Grid.place(sequence, opens_row.cumsum(0) - 1, len(reads))
        return View(grid, reads, grid.sees(self.grid.owners[reads]))


def owners(sizes: Iterable[int], device: torch.device) -> Tensor:
    """The group of each member, for groups of these sizes laid end to end."""
    counts = np.fromiter(sizes, np.int64)
    return torch.as_tensor(np.arange(len(counts)).repeat(counts), device=device)


def pad(rows: Sequence[Sequence[int]], device: torch.device) -> tuple[Tensor, Tensor]:
    """For a pretrained model, which takes no packed input: ids [R, C], and which of them are real."""
    tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
    ids = torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=-1).to(device)
    return ids.clamp(min=0), ids >= 0


def places_in_runs(ascending: Tensor) -> Tensor:
    """Each element's place within its run of equal values."""
    return torch.arange(len(ascending), device=ascending.device) - torch.searchsorted(ascending, ascending)


def _share_rows(lengths: Sequence[int]) -> list[int]:
    """Fill rows as wide as the longest sequence, in order."""
    width, row, used, rows = max(lengths), 0, 0, []
    for length in lengths:
        if used + length > width:
            row, used = row + 1, 0
        rows.append(row)
        used += length
    return rows
