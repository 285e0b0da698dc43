"""Mapping a function over a corpus's bags, in parallel and with a cache."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from latentgen.corpus.bags import Bag
from latentgen.corpus.stored import LazySequence, StoredBags
from latentgen.files.cache import cached_table, code_digest
from latentgen.text.language import Language
from latentgen.text.tagging import in_chunks

CACHED_FROM = 5000  # texts; fewer are done about as fast as a cache is checked
_TEXTS_IN_CHUNK = 5000
_LIBRARIES = ("Faker", "jieba", "linkify-it-py", "phonenumbers", "rjieba", "textblob")


def count_texts(stored: StoredBags) -> int:
    counts = (pc.list_value_length(stored.table[column]).to_numpy() for column in ("responses", "context"))
    return len(stored.rows) + sum(int(count[stored.rows].sum()) for count in counts)


def map_bags(
    work: Callable[[Language, Sequence[Bag]], pa.RecordBatch], stored: StoredBags, language: Language
) -> pa.Table:
    """Apply `work` to chunks of bags, and return a table with a row for each bag."""
    bags, texts = stored.bags, count_texts(stored)
    size = max(1, _TEXTS_IN_CHUNK * len(bags) // texts)
    chunks = LazySequence(-(-len(bags) // size), lambda number: bags[number * size : (number + 1) * size])
    return pa.Table.from_batches(list(in_chunks(work, language, chunks, texts)))


def cached_for_corpus(
    kind: str, stored: StoredBags, language: Language, make: Callable[[StoredBags], pa.Table], *inputs: Any
) -> pa.Table:
    """Cache `make` of the whole table, so that one file serves every split. A change of code invalidates it."""
    whole = StoredBags.whole(stored.table)
    if count_texts(whole) < CACHED_FROM:
        return make(whole)
    code = [code_digest("text", "corpus"), *map(version, _LIBRARIES)]
    return cached_table(kind, [code, language.tagger, language.whole_spans, whole.digest, *inputs], lambda: make(whole))
