"""chrF with sacrebleu's defaults. Its counts for each post, which resampling needs, are found for many at once."""

from collections.abc import Sequence

import numpy as np
from sacrebleu.metrics import CHRF

_ORDERS = np.arange(CHRF.CHAR_ORDER)
_CODE_POINTS = 0x110000
_POSTS_AT_ONCE = 256


def chrf_counts(replies: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
    """A row for each post: by order, the n-grams of the reply, of the reference that scores best, and of both."""
    chunks = (slice(start, start + _POSTS_AT_ONCE) for start in range(0, len(replies), _POSTS_AT_ONCE))
    return np.concatenate([_best_counts(replies[chunk], references[chunk]) for chunk in chunks])


def chrf_scores(counts: np.ndarray) -> np.ndarray:
    """chrF, from 0 to 100, for each row of `chrf_counts` or of their sums."""
    in_reply, in_reference, in_both = np.split(counts, 3, axis=1)
    orders = np.maximum(1, ((in_reply > 0) & (in_reference > 0)).sum(axis=1))
    precision, recall = ((in_both / np.maximum(1, total)).sum(axis=1) / orders for total in (in_reply, in_reference))
    weight = CHRF.BETA**2
    return 100 * ((1 + weight) * precision * recall / np.where(recall > 0, weight * precision + recall, 1))


def _best_counts(replies: Sequence[str], bags: Sequence[Sequence[str]]) -> np.ndarray:
    replies = ["".join(reply.split()) for reply in replies]
    references = ["".join(reference.split()) for bag in bags for reference in bag]
    posts = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])  # of each reference
    in_reference = _totals(references)
    in_reply = _totals(replies)[posts] * (in_reference > 0)  # sacrebleu skips an order that the reference lacks
    counts = np.hstack([in_reply, in_reference, _matches(replies, references, posts)])
    best_first = np.lexsort((-chrf_scores(counts), posts))
    return counts[best_first[np.searchsorted(posts, np.arange(len(bags)))]]


def _totals(texts: Sequence[str]) -> np.ndarray:
    return np.maximum(0, np.array([len(text) for text in texts])[:, None] - _ORDERS)


def _matches(replies: Sequence[str], references: Sequence[str], posts: np.ndarray) -> np.ndarray:
    """For each reference and order, the n-grams that it shares with its post's reply.

    An n-gram's id comes from the id of its first n-1 characters and its last one. The empty n-gram's id is its post.
    """
    # The two sides end their texts with different white space, so no match runs from one text into the next.
    reply_characters, reply_ids = _characters(replies, end=" ")
    characters, owners = _characters(references, end="\n")
    starts, ids = np.arange(len(characters)), posts[owners]
    matches = np.zeros((len(references), len(_ORDERS)))
    for order in _ORDERS:
        reply_keys = reply_ids * _CODE_POINTS + np.roll(reply_characters, -order)
        grams, reply_ids, in_reply = np.unique(reply_keys, return_inverse=True, return_counts=True)
        keys = ids * _CODE_POINTS + characters[starts + order]
        ids = np.searchsorted(grams, keys).clip(max=len(grams) - 1)
        shared = grams[ids] == keys
        starts, ids = starts[shared], ids[shared]  # only these can begin a longer match
        pairs, in_reference = np.unique(owners[starts] * len(grams) + ids, return_counts=True)
        reference, gram = np.divmod(pairs, len(grams))
        matches[:, order] = np.bincount(reference, np.minimum(in_reference, in_reply[gram]), len(references))
    return matches


def _characters(texts: Sequence[str], end: str) -> tuple[np.ndarray, np.ndarray]:
    """The code points of all the texts, and which text each belongs to."""
    points = np.frombuffer((end.join(texts) + end).encode("utf-32-le", "surrogatepass"), dtype="<u4")
    return points, np.repeat(np.arange(len(texts)), [len(text) + 1 for text in texts])
