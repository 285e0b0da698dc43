"""Bags as words and tags, cached as Arrow files because tagging is the slow part of preparing a corpus."""

import logging
import sys
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from latentgen.corpus.bags import Bag
from latentgen.corpus.parallel import CACHED_FROM, cached_for_corpus, count_texts, map_bags
from latentgen.corpus.stored import TEXTS, LazySequence, StoredBags
from latentgen.text.language import Language, Tagged

logger = logging.getLogger(__name__)

_LARGE_BAG, _LARGE_BAGS_KEPT = 256, 1000
_GAP = "\n"  # never part of a word or a tag
_SCHEMA = pa.schema(
    {"turns": TEXTS, "words": TEXTS, "tags": TEXTS, "lengths": pa.list_(pa.int32()), "untagged": pa.string()}
)


class TaggedBag(NamedTuple):
    turns: list[list[str]]  # the words of the post, then of each earlier turn, latest first
    replies: list[Tagged]

    @property
    def text(self) -> Bag:
        post, *earlier = map("".join, self.turns)
        return Bag(post, tuple(reply.text for reply in self.replies), tuple(reversed(earlier)))


def turns_of(bag: Bag) -> list[str]:
    return [bag.post, *reversed(bag.context)]


class TaggedCorpus:
    """A tagged corpus, without replies of more than `most_words` words or the bags that this leaves empty."""

    def __init__(self, stored: StoredBags, language: Language, most_words: int) -> None:
        self._table, self._most_words = _tag_with_cache(stored, language), most_words
        lengths = self._table["lengths"]
        owner, words = pc.list_parent_indices(lengths).to_numpy(), pc.list_flatten(lengths).to_numpy()
        chosen = np.zeros(len(lengths), bool)
        chosen[stored.rows] = True
        usable = chosen[owner] & (words > 0) & (words <= most_words)
        counts = np.bincount(owner[usable], minlength=len(lengths))

        self.stored = stored.where(counts[stored.rows] > 0)
        self.reply_counts, self.reply_words = counts[self.stored.rows], words[usable]
        remembered = lru_cache(_LARGE_BAGS_KEPT)(self._tagged)  # each of its many examples asks for the whole bag
        self.tagged: Sequence[TaggedBag] = LazySequence(
            len(self.reply_counts), lambda i: (remembered if self.reply_counts[i] > _LARGE_BAG else self._tagged)(i)
        )
        self.bags: Sequence[Bag] = LazySequence(len(self.reply_counts), partial(self._bag, self.stored.bags))
        self.too_long = np.flatnonzero(chosen[owner] & (words > most_words))  # among all the table's replies
        self.untagged: str | None = next(iter(self._table["untagged"].filter(chosen).drop_null()[:1].to_pylist()), None)

    def first_too_long(self) -> str:
        return pc.list_flatten(self.stored.table["responses"])[int(self.too_long[0])].as_py()

    @property
    def has_context(self) -> bool:
        return bool(pc.list_value_length(self.stored.table["context"]).to_numpy()[self.stored.rows].any())

    def _tagged(self, place: int) -> TaggedBag:
        turns, words, tags, lengths = (
            column[int(self.stored.rows[place])].as_py() for column in self._table.columns[:4]
        )
        replies = zip(words, tags, lengths, strict=True)
        return TaggedBag(
            [_parts(turn) if turn else [] for turn in turns],
            [Tagged(_parts(words), _parts(tags)) for words, tags, length in replies if 0 < length <= self._most_words],
        )

    def _bag(self, whole: Sequence[Bag], place: int) -> Bag:
        bag, lengths = whole[place], self._table["lengths"][int(self.stored.rows[place])].as_py()
        replies = (text for text, length in zip(bag.responses, lengths, strict=True) if 0 < length <= self._most_words)
        return Bag(bag.post, tuple(replies), bag.context)


def _parts(joined: str) -> list[str]:
    return list(map(sys.intern, joined.split(_GAP)))


def _tag_with_cache(stored: StoredBags, language: Language) -> pa.Table:
    def tag(whole: StoredBags) -> pa.Table:
        if (texts := count_texts(whole)) >= CACHED_FROM:
            logger.info("Tagging %s texts with %s", f"{texts:,}", language.tagger)
        return map_bags(_tag_chunk, whole, language)

    return cached_for_corpus("tagged", stored, language, tag)


def _tag_chunk(language: Language, bags: Sequence[Bag]) -> pa.RecordBatch:
    @cache
    def tag(text: str) -> tuple[str, str, int, bool]:
        words, tags = language.tag(language.tidy(text))
        return _GAP.join(words), _GAP.join(tags), len(words), all(tags)

    rows = []
    for bag in bags:
        words, tags, lengths, complete = zip(*map(tag, bag.responses or [""]), strict=True)
        untagged = None if all(complete) else bag.responses[complete.index(False)]
        rows.append(([tag(turn)[0] for turn in turns_of(bag)], words, tags, lengths[: len(bag.responses)], untagged))
    return pa.record_batch(list(zip(*rows, strict=True)), schema=_SCHEMA)
