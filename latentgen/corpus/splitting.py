"""Holding out whole posts, so that no held-out post is also trained on."""

import random
import unicodedata
from collections.abc import Iterable

from latentgen.corpus.bags import Bag
from latentgen.corpus.turns import legible
from latentgen.errors import UserError

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 500
# Pairs that NFKC leaves apart, though they differ only in width or typeface.
_PLAIN_MARKS = {"’": "'", "‘": "'", "“": '"', "”": '"', "。": "."}


def post_key(text: str) -> str:
    """Return a key that is equal for posts that differ only in spacing, case or width."""
    visible = text if text.isprintable() else legible(text)
    key = "".join(unicodedata.normalize("NFKC", visible).upper().casefold().split())
    for mark, plain in _PLAIN_MARKS.items():
        key = key.replace(mark, plain)
    return key


def held_out_keys(keys: Iterable[str], seed: int) -> set[str]:
    """Sample the keys of the dev set: about a tenth of the posts, up to a limit."""
    distinct = sorted(set(keys))  # so that the order of the rows does not change the split
    if len(distinct) < 2:
        raise UserError(
            f"At least 2 different posts are needed to hold one out, and the data has {len(distinct)}. "
            "Add data, or name a dev set with --dev."
        )
    count = max(1, min(_MOST_HELD_OUT, round(_HELD_OUT_SHARE * len(distinct))))
    return set(random.Random(seed).sample(distinct, count))


def without_posts(bags: Iterable[Bag], held_out: Iterable[Bag]) -> list[Bag]:
    """The bags whose post is not the post of any held-out bag, whatever the context."""
    keys = {post_key(bag.post) for bag in held_out}
    return [bag for bag in bags if post_key(bag.post) not in keys]
