"""Token sequences in one row, with every beginning that they share held once."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor


class PrefixTree(NamedTuple):
    """Nodes are in depth-first order, so those from a node up to its `end` are its subtree."""

    ids: Tensor  # [N]
    positions: Tensor  # [N]
    ends: Tensor  # [N]

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]], device: torch.device) -> tuple[Self, list[list[int]]]:
        """The tree, and each sequence's node at each of its places."""
        nodes: list[list[int]] = []  # id, position, end
        paths: dict[tuple[int, ...], list[int]] = {}
        path: list[int] = []
        for sequence in [*sorted(set(map(tuple, sequences))), ()]:
            shared = 0
            while shared < min(len(path), len(sequence)) and nodes[path[shared]][0] == sequence[shared]:
                shared += 1
            for node in path[shared:]:
                nodes[node][2] = len(nodes)
            paths[sequence] = path = [*path[:shared], *range(len(nodes), len(nodes) + len(sequence) - shared)]
            nodes += [[sequence[place], place, 0] for place in range(shared, len(sequence))]
        columns = torch.tensor(nodes, device=device).T.contiguous()
        return cls(*columns), [paths[tuple(sequence)] for sequence in sequences]

    def ancestors(self, nodes: Tensor) -> Tensor:
        """[len(nodes), N]: whether each node of the tree is on the way to these, or is one of them."""
        return (torch.arange(self.ids.shape[0], device=nodes.device) <= nodes[:, None]) & (nodes[:, None] < self.ends)
