"""Running an exported causal language model, with the interface of the runners in `nn/causal_runners.py`.

A token is read once, however many drafts share it, and its keys and values then stay in one slot of its post's cache.
A draft is only the list of its slots, so a beam search moves no keys. Finished drafts are not read at all.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from latentgen.nn.causal_runners import Ids
from latentgen.nn.packing import IMPOSSIBLE
from latentgen.nn.prefix_tree import PrefixTree

# Sizes are multiples of these, so that padding only adds zeros to a sum and never changes its order. In 8 bits, the
# least change of rounding would let a post's samples depend on the other posts in its batch.
_CELLS, _SLOTS = 8, 32
_STEPS_ALLOCATED = 6  # at a time, for every draft
_FINISHED = -1  # in the place of a slot
_APART = 16  # replies at a time
_CPU = torch.device("cpu")


class KVCache:
    """Keys [layers, G, H, D, C] and values [layers, G, H, C, D]. A post fills its C slots from the first on."""

    def __init__(self, layers: int, posts: int, heads: int, width: int, slots: int) -> None:
        slots = _round_up(slots, _SLOTS)
        self.keys = np.zeros((layers, posts, heads, width, slots), np.float32)
        self.values = np.zeros((layers, posts, heads, slots, width), np.float32)
        self.used = np.zeros(posts, np.int64)

    @property
    def slots(self) -> int:
        return self.keys.shape[-1]

    def append(self, post: int, keys: np.ndarray, values: np.ndarray, source: int, count: int) -> None:
        """The first `count` tokens of the post `source` in arrays of the same layout."""
        free = slice(self.used[post], self.used[post] + count)
        self.keys[:, post, ..., free] = keys[:, source, ..., :count]
        self.values[:, post, :, free] = values[:, source, :, :count]
        self.used[post] += count

    def copy(self, posts: Sequence[int], slots: int) -> "KVCache":
        """Of these posts, with room for so many tokens each."""
        layers, _, heads, width, _ = self.keys.shape
        copied = KVCache(layers, len(posts), heads, width, slots)
        for place, post in enumerate(posts):
            copied.append(place, self.keys, self.values, post, self.used[post])
        return copied


class Store:
    """The cache of a search. When it grows, the posts that are finished leave it."""

    def __init__(self, cache: KVCache) -> None:
        self.cache, self.posts = cache, np.arange(len(cache.used))

    def make_room(self, posts: np.ndarray, counts: np.ndarray) -> None:
        """For so many more tokens of each of these posts. The others are finished, and may be dropped."""
        places = self.posts.searchsorted(posts)
        used = self.cache.used[places]
        if (used + counts).max() > self.cache.slots or 2 * len(posts) <= len(self.posts):
            self.cache, self.posts = self.cache.copy(places.tolist(), (used + _STEPS_ALLOCATED * counts).max()), posts


class Memory(NamedTuple):
    store: Store
    post: np.ndarray  # [R]
    prompt: np.ndarray  # [R, slots]: whether each is on the way to the row's prompt
    last: np.ndarray  # [R]: the slot that ends the row's prompt
    position: np.ndarray  # [R]: of that token


class _Read(NamedTuple):
    logits: np.ndarray
    keys: np.ndarray
    values: np.ndarray


class Exported:
    def __init__(self, session: Any, opening: Ids) -> None:
        """`opening` is how most prompts start. It is read here, once."""
        self.session, self.opening = session, list(opening)
        inputs = session.get_inputs()
        self.names, (_, self.heads, width, _) = [each.name for each in inputs], inputs[-2].shape
        self.start = KVCache(session.get_outputs()[1].shape[0], 1, self.heads, width, len(opening) + 1)
        if opening:
            read = self._read(PrefixTree.of([opening], _CPU)[0], [0], 0)
            self.start.append(0, read.keys, read.values, 0, len(opening))

    def logits(self, sequences: Sequence[Ids], counts: Sequence[int]) -> Tensor:
        shared = self._shared(
            [sequence[: len(sequence) - count] for sequence, count in zip(sequences, counts, strict=True)]
        )
        tree, paths = PrefixTree.of([sequence[shared:] for sequence in sequences], _CPU)
        nodes = chain.from_iterable(path[-count:] for path, count in zip(paths, counts, strict=True))
        return torch.from_numpy(self._read(tree, list(nodes), shared).logits)

    def logits_apart(self, prompt: Ids, replies: Sequence[Ids]) -> Iterator[Tensor]:
        """The logits before each token of each reply. Each has a cache to itself, so the others do not affect it."""
        shared = self._shared([prompt[:-1]])
        read = self._read(PrefixTree.of([prompt[shared:]], _CPU)[0], [0], shared)
        prompted = self.start.copy([0], len(self.opening) + len(prompt))
        prompted.used[0] = shared
        prompted.append(0, read.keys, read.values, 0, len(prompt) - shared - 1)
        for first in range(0, len(replies), _APART):
            rows = [[prompt[-1], *reply[:-1]] for reply in replies[first : first + _APART]]
            kept, lengths = prompted.copy([0] * len(rows), len(prompt)), np.array(list(map(len, rows)))
            cells = _round_up(lengths.max(), _CELLS)
            row, cell = (np.arange(cells) < lengths[:, None]).nonzero()
            before = np.broadcast_to(np.arange(kept.slots) < kept.used[0], (cells, kept.slots))
            sees = np.tile(np.hstack([before, np.tri(cells, dtype=bool)]), (len(rows), 1, 1))
            tokens = np.concatenate(rows), kept.used[0] + cell, np.arange(len(row)), row * cells + cell
            yield from torch.from_numpy(self._run(*tokens, sees, kept).logits).split(lengths.tolist())

    def inputs(self, prompts: Sequence[Ids], counts: Sequence[int]) -> list[list[Ids]]:
        remaining = iter(prompts)
        return [list(islice(remaining, count)) for count in counts if count]

    def prefill(self, inputs: list[list[Ids]]) -> tuple[Tensor, Tensor, Memory]:
        shared = [self._shared([prompt[:-1] for prompt in prompts]) for prompts in inputs]
        trees = [PrefixTree.of([each[size:] for each in own], _CPU) for own, size in zip(inputs, shared, strict=True)]
        first = len(self.opening)
        longest = first + max(len(tree.ids) for tree, _ in trees)
        cache = self.start.copy([0] * len(inputs), longest + 4 * _STEPS_ALLOCATED * max(map(len, inputs)))
        logits, rows = [], []
        for post, ((tree, paths), size) in enumerate(zip(trees, shared, strict=True)):
            last = [path[-1] for path in paths]
            read = self._read(tree, last, size)
            cache.append(post, read.keys, read.values, 0, len(tree.ids))
            logits.append(read.logits)
            for path in paths:
                sees = np.arange(longest) < size
                sees[first + np.array(path)] = True
                rows.append((post, sees, first + path[-1], size + len(path) - 1))
        memory = Memory(Store(cache), *map(np.array, zip(*rows, strict=True)))
        return torch.from_numpy(np.concatenate(logits)), torch.zeros(0, 1, len(rows), dtype=torch.int64), memory

    def step(self, ids: Tensor, cache: Tensor, memory: Memory) -> Tensor:
        """In the place of keys and values, `cache` [steps, 1, R] has the slots of each row's tokens."""
        slots, store = cache[:, 0].numpy(), memory.store
        slots[-1], parents = _FINISHED, slots[-2] if len(slots) > 1 else memory.last
        if not len(going := np.flatnonzero((ids.numpy() >= 0) & (parents != _FINISHED))):
            return torch.zeros(len(ids), self.session.get_outputs()[0].shape[1])
        tokens = np.stack([memory.post, parents, ids.numpy()], axis=1)[going]
        _, first, token_of = np.unique(tokens, axis=0, return_index=True, return_inverse=True)
        rows = going[first]
        posts, starts, counts = np.unique(memory.post[rows], return_index=True, return_counts=True)
        store.make_room(posts, counts)

        kept, cell = store.cache, np.arange(len(rows)) - starts.repeat(counts)
        place, cells = store.posts.searchsorted(memory.post[rows]), _round_up(counts.max(), _CELLS)
        sees = np.zeros((len(store.posts), cells, kept.slots + cells), bool)
        prompt = memory.prompt[rows, : kept.slots]
        sees[place, cell, : prompt.shape[1]] = prompt
        sees[place, cell, slots[:-1, rows]] = True
        sees[place, cell, kept.slots + cell] = True
        positions, every = memory.position[rows] + len(slots), np.arange(len(rows))
        read = self._run(ids.numpy()[rows], positions, every, place * cells + cell, sees, kept)

        slots[-1, going] = (kept.used[place] + cell)[token_of]
        for each, count in zip(place[starts], counts, strict=True):
            kept.append(each, read.keys, read.values, each, count)
        source = np.zeros(len(ids), np.int64)
        source[going] = token_of
        return torch.from_numpy(read.logits[source])

    def select(self, memory: Memory, rows: Tensor) -> Memory:
        return Memory(memory.store, *(column[rows.numpy()] for column in memory[1:]))

    def _shared(self, sequences: Sequence[Ids]) -> int:
        """How many tokens of the opening they all start with."""
        return len(shared_start([self.opening, *sequences]))

    def _read(self, tree: PrefixTree, wanted: Sequence[int], shared: int) -> _Read:
        """One post's tree, behind that many tokens of the opening."""
        nodes = torch.arange(len(tree.ids))
        before = np.broadcast_to(np.arange(self.start.slots) < shared, (len(nodes), self.start.slots))
        sees = np.hstack([before, tree.ancestors(nodes).numpy()])[None]
        distinct, order = np.unique(wanted, return_inverse=True)
        read = self._run(tree.ids.numpy(), tree.positions.numpy() + shared, distinct, nodes.numpy(), sees, self.start)
        return read._replace(logits=read.logits[order])

    def _run(
        self,
        ids: np.ndarray,
        positions: np.ndarray,
        wanted: np.ndarray,
        cells: np.ndarray,
        sees: np.ndarray,
        kept: KVCache,
    ) -> _Read:
        grid = np.zeros(sees.shape[:2], np.int64)
        grid.flat[cells] = np.arange(len(cells))
        mask = np.where(sees, np.float32(0), np.float32(IMPOSSIBLE))[:, None]
        past = chain.from_iterable(zip(kept.keys, kept.values, strict=True))
        inputs = zip(self.names, (ids, positions, wanted, grid, cells, mask, *past), strict=True)
        return _Read(*self.session.run(None, dict(inputs)))


def shared_start(sequences: Sequence[Ids]) -> list[int]:
    columns = zip(*sequences, strict=False)
    return [tokens[0] for tokens in takewhile(lambda tokens: len(set(tokens)) == 1, columns)]


def _round_up(count: int, multiple: int) -> int:
    return -(-int(count) // multiple) * multiple
