"""The corpus's words: the test of a reply's spelling, and of how generic it is."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from itertools import chain
from typing import Self

from latentgen.text.language import bare_words


class Lexicon:
    def __init__(self, counts: Mapping[str, int], replies: int) -> None:
        self.counts = counts  # for each lower-cased word, how many of the replies have it
        self.replies = replies
        self._usual_size = sum(counts.values()) / replies

    @classmethod
    def learn(cls, posts: Iterable[Sequence[str]], replies: Sequence[Sequence[str]]) -> Self:
        counts = Counter(dict.fromkeys(chain.from_iterable(map(bare_words, posts)), 0))
        counts.update(chain.from_iterable(set(bare_words(reply)) for reply in replies))
        return cls(counts, len(replies))

    def to_json(self) -> dict[str, object]:
        return {"replies": self.replies, "counts": dict(sorted(self.counts.items()))}

    def __add__(self, other: Self) -> Self:
        counts = Counter(self.counts)
        counts.update(other.counts)
        return type(self)(counts, self.replies + other.replies)

    def knows(self, words: Iterable[str]) -> bool:
        return all(word in self.counts for word in words)

    def chance_f1(self, words: AbstractSet[str]) -> float:
        """About the F1 that these words would get against a reply to some other post."""
        shared = sum(self.counts.get(word, 0) for word in words) / self.replies
        return 2 * shared / (len(words) + self._usual_size)
