"""A corpus as a memory-mapped Arrow table, so that millions of pairs take little memory and open at once."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa

from latentgen.corpus.bags import Bag
from latentgen.corpus.columns import Columns
from latentgen.corpus.reading import read_corpus
from latentgen.corpus.splitting import post_key
from latentgen.files.cache import cached_table, code_digest
from latentgen.files.text import local_path

logger = logging.getLogger(__name__)

Item = TypeVar("Item")

_CACHED_FROM = 5_000_000  # bytes; fewer are read in half a second
_BAGS_IN_CHUNK = 20_000
TEXTS = pa.list_(pa.string())
_SCHEMA = pa.schema({"post": pa.string(), "responses": TEXTS, "context": TEXTS, "key": pa.string()})


class LazySequence(Sequence[Item]):
    """A sequence whose items are computed on access."""

    def __init__(self, count: int, make: Callable[[int], Item]) -> None:
        self.places, self.make = range(count), make

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, place: Any) -> Any:
        return list(map(self.make, self.places[place])) if isinstance(place, slice) else self.make(self.places[place])


class StoredBags(NamedTuple):
    """A selection of the rows of a corpus's table."""

    table: pa.Table
    digest: str  # of the whole table's content, however it was written
    rows: np.ndarray

    @classmethod
    def of(cls, bags: Sequence[Bag], speakers: Sequence[str] = ()) -> Self:
        return cls.whole(_table_of(bags, speakers, ()))

    @classmethod
    def whole(cls, table: pa.Table) -> Self:
        return cls(table, table.schema.metadata[b"digest"].decode(), np.arange(len(table)))

    @property
    def speakers(self) -> list[str]:
        """The names of the speakers in the corpus's chats."""
        return json.loads(self.table.schema.metadata.get(b"speakers", b"[]"))

    @property
    def customers(self) -> list[int | None]:
        """The `customer` of each row of the whole table."""
        return json.loads(self.table.schema.metadata.get(b"customers", b"[]")) or [None] * len(self.table)

    def where(self, wanted: np.ndarray) -> Self:
        return self._replace(rows=self.rows[wanted])

    def keys(self) -> list[str]:
        """The `post_key` of each post."""
        keys = self.table["key"].to_numpy()
        return keys[self.rows].tolist()

    @property
    def bags(self) -> Sequence[Bag]:
        posts, responses, contexts = self.table.columns[:3]

        def bag(place: int) -> Bag:
            row = int(self.rows[place])
            return Bag(posts[row].as_py(), tuple(responses[row].as_py()), tuple(contexts[row].as_py()))

        return LazySequence(len(self.rows), bag)


def read_stored(
    sources: Any, columns: Columns | None, encoding: str | None = None, reply_as: Sequence[str] = ()
) -> StoredBags:
    """Read bags as `read_bags` does, into a table. Large files are cached under a hash of their bytes."""
    files = [local_path(name) for name in sources if isinstance(name, str)] if isinstance(sources, list) else []
    plain = files and len(files) == len(sources) and all(file.is_file() for file in files)
    if not plain or sum(file.stat().st_size for file in files) < _CACHED_FROM:
        return StoredBags.of(*read_corpus(sources, columns, encoding, reply_as))

    def read() -> pa.Table:
        logger.info("Reading %s", ", ".join(sources))
        with _captured_warnings() as warnings:
            bags, speakers = read_corpus(sources, columns, encoding, reply_as)
        return _table_of(bags, speakers, (warning.getMessage() for warning in warnings))

    contents = []
    for file in files:
        with file.open("rb") as opened:
            contents.append(hashlib.file_digest(opened, "sha256").hexdigest())
    inputs = [code_digest("files", "corpus"), sources, contents, columns, encoding, list(reply_as)]
    table = cached_table("corpus", inputs, read)
    for warning in json.loads(table.schema.metadata[b"warnings"]):
        logger.warning("%s", warning)
    return StoredBags.whole(table)


def spread(total: int, most: int) -> list[int]:
    """Return at most `most` evenly spaced indices, since files are often sorted by topic."""
    count = min(total, most)
    return [i * total // count for i in range(count)]


def evenly_sampled(items: Sequence[Item], most: int) -> list[Item]:
    return [items[i] for i in spread(len(items), most)]


def _table_of(bags: Sequence[Bag], speakers: Sequence[str], warnings: Iterable[str]) -> pa.Table:
    digest, chunks = hashlib.sha256(), []
    for start in range(0, len(bags), _BAGS_IN_CHUNK):
        rows = [(bag.post, bag.responses, bag.context) for bag in bags[start : start + _BAGS_IN_CHUNK]]
        digest.update("".join(map(json.dumps, rows)).encode())
        columns = [*zip(*rows, strict=True), [post_key(post) for post, _, _ in rows]]
        chunks.append(pa.record_batch(columns, schema=_SCHEMA))
    notes = {"digest": digest.hexdigest(), "speakers": json.dumps(speakers), "warnings": json.dumps(list(warnings))}
    if any(bag.customer is not None for bag in bags):
        notes["customers"] = json.dumps([bag.customer for bag in bags])
    return pa.Table.from_batches(chunks, _SCHEMA).replace_schema_metadata(notes)


@contextmanager
def _captured_warnings() -> Iterator[list[logging.LogRecord]]:
    """Capture the reader's warnings, so that they can be cached and repeated by every later run."""
    package, keeper = logging.getLogger("latentgen"), BufferingHandler(capacity=10**9)
    handlers, propagate = package.handlers, package.propagate
    package.handlers, package.propagate = [keeper], False
    try:
        yield keeper.buffer
    finally:
        package.handlers, package.propagate = handlers, propagate
