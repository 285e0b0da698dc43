"""The corpus's words: the test of a reply's spelling, and of how generic it is."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from itertools import chain, pairwise
from typing import Self

from latentgen.text.language import bare_words

_MOST_STOCK_REPLIES = 20_000
_COMMON_FROM = 1e-4  # of the replies; rarer word pairs all count alike, since some are nonsense


def without_punctuation(words: Iterable[str]) -> str:
    """A reply's lower-cased words, without its marks."""
    return " ".join(word for word in words if any(map(str.isalnum, word)))


class Lexicon:
    """Each table counts the replies that have something."""

    def __init__(
        self,
        counts: Mapping[str, int],
        replies: int,
        pairs: Mapping[str, int],
        stock: Mapping[str, int],
        spans: Iterable[str] | None,
        public: Iterable[str] | None,
    ) -> None:
        self.counts, self.replies = counts, replies  # of each lower-cased word, and in all
        self._common_from = max(2, _COMMON_FROM * replies)
        self.pairs = {pair: count for pair, count in pairs.items() if count > self._common_from}
        self.stock = stock  # whole replies that recur, under a digest
        self.spans = None if spans is None else frozenset(spans)  # that a reply need not copy; None if it may give any
        self.public = None if public is None else frozenset(public)  # details left unmasked; None if all are
        self._usual_size = sum(counts.values()) / replies

    @classmethod
    def learn(
        cls,
        posts: Iterable[Sequence[str]],
        replies: Sequence[Sequence[str]],
        spans: Iterable[str] = (),
        public: Iterable[str] | None = None,
    ) -> Self:
        counts = Counter(dict.fromkeys(chain.from_iterable(map(bare_words, posts)), 0))
        pairs, said = Counter[str](), Counter[str]()
        for words in map(bare_words, replies):
            counts.update(set(words))
            pairs.update(set(_pairs(words)))
            said[without_punctuation(words)] += 1
        stock = {short_digest(text): times for text, times in said.most_common(_MOST_STOCK_REPLIES) if times > 1}
        return cls(counts, len(replies), pairs, stock, spans, public)

    def to_json(self) -> dict[str, object]:
        tables = {"counts": self.counts, "pairs": self.pairs, "stock": self.stock}
        lists = {"spans": self.spans, "public": self.public}
        content: dict[str, object] = {name: dict(sorted(table.items())) for name, table in tables.items()}
        content |= {name: None if each is None else sorted(each) for name, each in lists.items()}
        return {"replies": self.replies} | content

    def grown(self, corpus: Self, unseen: Self | None) -> Self:
        """With a further corpus, of which only the `unseen` part adds to the counts, so that nothing counts twice."""

        def table(name: str) -> dict[str, int]:
            counts = Counter(getattr(self, name))
            counts.update(getattr(unseen, name, {}))  # unlike +, this keeps the words that only posts have
            return {**counts, **{key: max(count, counts[key]) for key, count in getattr(corpus, name).items()}}

        replies = max(self.replies + (unseen.replies if unseen else 0), corpus.replies)
        spans = (self.spans or frozenset()) | (corpus.spans or frozenset())
        return type(self)(table("counts"), replies, table("pairs"), table("stock"), spans, corpus.public)

    def knows(self, words: Iterable[str]) -> bool:
        return all(word in self.counts for word in words)

    def chance_f1(self, words: AbstractSet[str]) -> float:
        """About the F1 that these words would get against a reply to some other post."""
        shared = sum(self.counts.get(word, 0) for word in words) / self.replies
        return 2 * shared / (len(words) + self._usual_size)

    def bigram_frequency(self, words: Sequence[str]) -> float:
        """How common a reply's word pairs are, as a mean of logs; 0 if none is common."""
        logs = [math.log(self.pairs.get(pair, self._common_from) / self._common_from) for pair in _pairs(words)]
        return sum(logs) / max(1, len(logs))

    def times_said(self, words: Iterable[str]) -> int:
        """How often the corpus has this reply, if it is a stock one."""
        return self.stock.get(short_digest(without_punctuation(words)), 0)


def _pairs(words: Sequence[str]) -> Iterable[str]:
    return map(" ".join, pairwise(words))


def short_digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
