"""The corpus's words: the test of a reply's spelling, and of how generic it is."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from itertools import chain
from typing import Self

from latentgen.text.language import bare_words

_MOST_STOCK_REPLIES = 20_000


def gist(words: Iterable[str]) -> str:
    """A reply's lower-cased words, without its marks."""
    return " ".join(word for word in words if any(map(str.isalnum, word)))


class Lexicon:
    def __init__(self, counts: Mapping[str, int], replies: int, stock: Mapping[str, int] | None = None) -> None:
        self.counts = counts  # for each lower-cased word, how many of the replies have it
        self.replies = replies
        self.stock = stock or {}  # how often each recurring reply was given, under a digest; format 1 has none
        self._usual_size = sum(counts.values()) / replies

    @classmethod
    def learn(cls, posts: Iterable[Sequence[str]], replies: Sequence[Sequence[str]]) -> Self:
        counts = Counter(dict.fromkeys(chain.from_iterable(map(bare_words, posts)), 0))
        counts.update(chain.from_iterable(set(bare_words(reply)) for reply in replies))
        said = Counter(gist(bare_words(reply)) for reply in replies).most_common(_MOST_STOCK_REPLIES)
        return cls(counts, len(replies), {_digest(text): times for text, times in said if times > 1})

    def to_json(self) -> dict[str, object]:
        return {"replies": self.replies, "counts": dict(sorted(self.counts.items())), "stock": self.stock}

    def __add__(self, other: Self) -> Self:
        counts = Counter(self.counts)
        counts.update(other.counts)
        return type(self)(counts, self.replies + other.replies, Counter(self.stock) + Counter(other.stock))

    def knows(self, words: Iterable[str]) -> bool:
        return all(word in self.counts for word in words)

    def times_said(self, words: Iterable[str]) -> int:
        """How often the corpus has this reply, if it is a stock one."""
        return self.stock.get(_digest(gist(words)), 0)

    def chance_f1(self, words: AbstractSet[str]) -> float:
        """About the F1 that these words would get against a reply to some other post."""
        shared = sum(self.counts.get(word, 0) for word in words) / self.replies
        return 2 * shared / (len(words) + self._usual_size)


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
