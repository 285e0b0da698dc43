"""A corpus with its private details masked: those that fewer than five conversations have."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from collections.abc import Set as AbstractSet
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from latentgen.corpus.bags import Bag
from latentgen.corpus.parallel import cached_for_corpus, map_bags
from latentgen.corpus.splitting import post_key
from latentgen.corpus.stored import TEXTS, StoredBags
from latentgen.corpus.tagged import turns_of
from latentgen.files.limits import MAX_TURNS
from latentgen.text.language import Language
from latentgen.text.masking import Masker, details_in
from latentgen.text.spans import MASK
from latentgen.text.speaker_names import NO_SPEAKERS, SpeakerNames

PUBLIC_FROM = 5  # conversations
_TURNS_BETWEEN_BAGS = 6  # at most, from one reply of a conversation to the next
_DETAILS = pa.schema({"keys": TEXTS})
_MASKED = pa.schema(
    {"post": pa.string(), "responses": TEXTS, "context": TEXTS, "key": pa.string()}
    | {"changed": pa.int32(), "left_out": pa.int32()}
)


class MaskingCounts(NamedTuple):
    details: int  # different private ones
    replies: int
    changed: int  # replies, those left out among them
    left_out: int  # replies of which nothing remained


def public_details(stored: StoredBags, language: Language, speakers: SpeakerNames = NO_SPEAKERS) -> frozenset[str]:
    """The keys of the details that many of the corpus's conversations have, such as a shop's own help line."""
    keys, bags = _detail_keys(stored, language, speakers), StoredBags.whole(stored.table).bags
    customers = stored.customers
    rows: dict[str, list[int]] = defaultdict(list)
    for row, key in zip(pc.list_parent_indices(keys).to_pylist(), pc.list_flatten(keys).to_pylist(), strict=True):
        rows[key].append(row)

    def is_common(places: list[int]) -> bool:
        """One customer's conversations count as one, or a regular's address would be public."""
        lacking = PUBLIC_FROM - len({customers[i] for i in places} - {None})
        others = [i for i in places if customers[i] is None]
        if lacking <= 0 or len(others) > PUBLIC_FROM * MAX_TURNS:  # no conversation gives more bags than it has turns
            return True
        return len(others) >= lacking and count_conversations([bags[i] for i in others]) >= lacking

    common = (key for key, places in rows.items() if is_common(places))
    return frozenset(key for key in common if not (MASK.fullmatch(key) or speakers.reveals(key)))


def count_conversations(bags: Sequence[Bag]) -> int:
    """Count the conversations that the bags come from. Each gives a bag for every reply, so only its last counts."""
    continued: set[tuple[str | None, ...]] = set()
    for bag in bags:
        turns = (None, *bag.context, bag.post)[-_TURNS_BETWEEN_BAGS - 2 :]
        continued.update(zip(turns, turns[1:], turns[2:], strict=False))
    last = set()
    for bag in bags:
        before = (None, *bag.context[-1:])  # a context may be a window that has lost the turn before
        if continued.isdisjoint((turn, bag.post, reply) for turn in before for reply in bag.responses):
            last.add((post_key(bag.post), bag.context))
    return len(last)


def mask_corpus(stored: StoredBags, masker: Masker) -> tuple[StoredBags, MaskingCounts]:
    """Mask the bags and drop those left with no reply. The counts that are returned are of the whole table."""
    keys = _detail_keys(stored, masker.language, masker.speakers)
    touched = np.flatnonzero(pc.list_value_length(keys).to_numpy())
    replies = pc.sum(pc.list_value_length(stored.table["responses"])).as_py()
    if not len(touched):
        return stored, MaskingCounts(0, replies, 0, 0)
    public, names = sorted(masker.public), masker.speakers.names

    def make(whole: StoredBags) -> pa.Table:
        work = partial(_masked_chunk, masker.public, masker.speakers)
        masked = map_bags(work, whole._replace(rows=touched), masker.language)
        order = np.arange(len(whole.table))
        order[touched] = len(order) + np.arange(len(touched))
        notes = {name: str(pc.sum(masked[name]).as_py()) for name in ("changed", "left_out")}
        notes["digest"] = hashlib.sha256(json.dumps([whole.digest, public, *names]).encode()).hexdigest()
        merged = pa.concat_tables([whole.table, masked.select(whole.table.column_names)])
        return merged.take(order).replace_schema_metadata(notes)

    table = cached_for_corpus("masked", stored, masker.language, make, public, names)
    found = pc.unique(pc.list_flatten(keys)).to_pylist()
    details = sum(key not in masker.public and " " not in key for key in found)  # a full name counts by its words
    changed, left_out = (int(table.schema.metadata[name]) for name in (b"changed", b"left_out"))
    answered = pc.list_value_length(table["responses"]).to_numpy()[stored.rows] > 0
    kept = StoredBags.whole(table)._replace(rows=stored.rows[answered])
    return kept, MaskingCounts(details, replies, changed, left_out)


def _masked_chunk(
    public: AbstractSet[str], speakers: SpeakerNames, language: Language, bags: Sequence[Bag]
) -> pa.RecordBatch:
    masker, rows = Masker(language, public, speakers), []
    for bag in bags:
        (post, *earlier), masks = masker.mask_turns(turns_of(bag), bag.responses)
        replies = [masker.mask_reply(reply, masks) for reply in bag.responses]
        kept, changed = list(dict.fromkeys(filter(None, replies))), sum(map(str.__ne__, replies, bag.responses))
        rows.append((post, kept, earlier[::-1], post_key(post), changed, replies.count("")))
    return pa.record_batch(list(zip(*rows, strict=True)), schema=_MASKED)


def _detail_keys(stored: StoredBags, language: Language, speakers: SpeakerNames) -> pa.ChunkedArray:
    find = partial(map_bags, partial(_keys_chunk, speakers), language=language)
    return cached_for_corpus("details", stored, language, find, speakers.names)["keys"]


def _keys_chunk(speakers: SpeakerNames, language: Language, bags: Sequence[Bag]) -> pa.RecordBatch:
    def keys(texts: Iterable[str]) -> list[str]:
        details = (detail for text in texts for detail in details_in(text, language, speakers)[1])
        return sorted({key for detail in details for key in detail.keys})

    return pa.record_batch([[keys((*turns_of(bag), *bag.responses)) for bag in bags]], schema=_DETAILS)
