"""Bags as words and tags, cached as Arrow files because tagging is the slow part of preparing a corpus."""

import logging
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyarrow import feather

from latentgen.corpus.bags import Bag
from latentgen.files.cache import cache_path, store
from latentgen.text.language import Language, Tagged
from latentgen.text.tagging import tag_all

logger = logging.getLogger(__name__)

_CACHED_FROM = 5000  # texts; fewer are tagged about as fast as a cache is checked
_SCHEMA = pa.schema({"words": pa.list_(pa.string()), "tags": pa.list_(pa.string())})


class TaggedBag(NamedTuple):
    turns: list[list[str]]  # the words of the post, then of each earlier turn, latest first
    replies: list[Tagged]


def turns_of(bag: Bag) -> list[str]:
    return [bag.post, *reversed(bag.context)]


def tag_bags(bags: Sequence[Bag], language: Language) -> list[TaggedBag]:
    texts = list(dict.fromkeys(text for bag in bags for text in (*turns_of(bag), *bag.responses)))
    tagged = dict(zip(texts, _tag_with_cache([language.tidy(text) for text in texts], language), strict=True))
    return [
        TaggedBag([tagged[turn].words for turn in turns_of(bag)], [tagged[reply] for reply in bag.responses])
        for bag in bags
    ]


def _tag_with_cache(texts: list[str], language: Language) -> list[Tagged]:
    if len(texts) < _CACHED_FROM or language.tagger == "given":
        return list(tag_all(language, texts))
    path = cache_path("tagged", [version("latentgen"), language.tagger, version(language.tagger), texts], ".arrow")
    try:
        return _read(path)
    except (OSError, pa.ArrowException):  # absent or damaged: either way it can be made again
        logger.info("Tagging %s texts with %s", f"{len(texts):,}", language.tagger)
    tagged = list(tag_all(language, texts))
    _write(path, tagged)
    return tagged


def _read(path: Path) -> list[Tagged]:
    return [
        Tagged(list(map(sys.intern, words)), list(map(sys.intern, tags)))
        for batch in feather.read_table(path).to_batches()
        for words, tags in zip(batch["words"].to_pylist(), batch["tags"].to_pylist(), strict=True)
    ]


def _write(path: Path, tagged: list[Tagged]) -> None:
    table = pa.table([[text.words for text in tagged], [text.tags for text in tagged]], schema=_SCHEMA)
    sink = pa.BufferOutputStream()
    feather.write_feather(table, sink)
    store(path, sink.getvalue().to_pybytes())
