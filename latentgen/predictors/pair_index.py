"""Training pairs with their embeddings, in a memory-mapped Arrow file. Only a chunk at a time is in memory."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from latentgen.corpus.bags import Bag
from latentgen.files.atomic import write_atomically
from latentgen.text.lexicon import short_digest

_BYTES_AT_ONCE = 1 << 24


class Chunk(NamedTuple):
    bags: Sequence[Bag]
    posts: np.ndarray  # [bags, D]
    replies: np.ndarray | None  # [their replies, D], where a selector needs them


class Neighbour(NamedTuple):
    post: str
    replies: list[str]
    similarity: float
    reply_vectors: np.ndarray  # [replies, D], or empty


class PairIndex:
    """Vectors are 8-bit, each with a scale. Their products are then exact, and so the same in every batch."""

    def __init__(self, path: Path) -> None:
        self.path, self._content = path, pa.memory_map(str(path)).read_buffer()
        try:
            self._table = pa.ipc.open_stream(self._content).read_all()
        except OSError as error:  # as Arrow reports a file that is cut short
            raise ValueError(str(error)) from error
        self._table.validate(full=True)

    def __len__(self) -> int:
        return len(self._table)

    @classmethod
    def write(cls, path: Path, chunks: Iterable[Chunk]) -> Self:
        def messages() -> Iterator[memoryview]:
            for number, batch in enumerate(map(_batch, chunks)):
                if number == 0:
                    yield memoryview(batch.schema.serialize())
                yield memoryview(batch.serialize())

        write_atomically(path, messages())
        return cls(path)

    def save(self, path: Path) -> None:
        if path.resolve() != self.path.resolve():
            content = memoryview(self._content)
            write_atomically(path, (content[i : i + _BYTES_AT_ONCE] for i in range(0, len(content), _BYTES_AT_ONCE)))

    def bags(self) -> Iterator[Bag]:
        for batch in self._table.select(["post", "replies"]).to_batches():
            yield from (Bag(row["post"], tuple(row["replies"])) for row in batch.to_pylist())

    def vectors_of(self, bags: Sequence[Bag]) -> dict[int, np.ndarray]:
        """The stored vectors, under their bags' places, for the posts that are here with the same context."""
        rows = pc.index_in(_keys(bags), self._table["key"]).to_pylist()
        vectors, scales = self._table["vector"], self._table["scale"]
        return {
            i: vectors[row].values.to_numpy() * np.float32(scales[row].as_py())
            for i, row in enumerate(rows)
            if row is not None
        }

    def nearest(self, queries: np.ndarray, count: int) -> list[list[Neighbour]]:
        """The `count` posts with the highest cosine to each of these unit vectors, nearest first."""
        levels, scales = _quantize(queries)
        asked, batches, start = torch.from_numpy(levels).float(), self._table.to_batches(), 0
        # Allocated at once: small results between the chunks' large arrays would keep the heap from reusing those.
        sizes = [min(count, len(batch)) for batch in batches]
        best, rows = torch.empty(len(asked), sum(sizes)), torch.empty(len(asked), sum(sizes), dtype=torch.long)
        for batch, own_best, own_rows in zip(batches, best.split(sizes, 1), rows.split(sizes, 1), strict=True):
            keys = batch["vector"].flatten().to_numpy().reshape(len(batch), -1).astype(np.float32)
            scores = (asked @ torch.from_numpy(keys).T) * torch.tensor(batch["scale"].to_numpy())
            top = scores.topk(min(count, len(batch)))
            own_best[:], own_rows[:] = top.values, top.indices + start
            start += len(batch)
        top = best.topk(min(count, len(self)))
        cosines, found = top.values * torch.from_numpy(scales)[:, None], rows.gather(1, top.indices)
        return [list(map(self._neighbour, *each)) for each in zip(found.tolist(), cosines.tolist(), strict=True)]

    def _neighbour(self, row: int, similarity: float) -> Neighbour:
        post, replies, levels = (self._table[name][row] for name in ("post", "replies", "reply_vectors"))
        vectors = levels.values.to_numpy().reshape(len(replies), -1).astype(np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1.0)
        return Neighbour(post.as_py(), replies.as_py(), similarity, vectors)


def _quantize(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scales = np.abs(vectors).max(1).clip(min=1e-9).astype(np.float32) / 127
    return np.rint(vectors / scales[:, None]).astype(np.int8), scales


def _keys(bags: Sequence[Bag]) -> pa.Array:
    return pa.array([int(short_digest("\n".join((*bag.context, bag.post))), 16) for bag in bags], pa.int64())


def _batch(chunk: Chunk) -> pa.RecordBatch:
    levels, scales = _quantize(chunk.posts)
    replies = np.zeros((0, 0), np.int8) if chunk.replies is None else _quantize(chunk.replies)[0]
    offsets = np.cumsum([0, *(len(bag.responses) for bag in chunk.bags)]) * replies.shape[1]
    columns = {
        "post": pa.array([bag.post for bag in chunk.bags], pa.string()),
        "replies": pa.array([bag.responses for bag in chunk.bags], pa.list_(pa.string())),
        "vector": pa.FixedSizeListArray.from_arrays(levels.ravel(), levels.shape[1]),
        "scale": scales,
        "key": _keys(chunk.bags),
        "reply_vectors": pa.LargeListArray.from_arrays(offsets, replies.ravel()),
    }
    return pa.record_batch(columns)
