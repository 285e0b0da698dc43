"""Corpus statistics, and the overlap between corpora."""

import random
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from latentgen.corpus.bags import Bag
from latentgen.corpus.chats import ChatSummary
from latentgen.corpus.collecting import BagCollector
from latentgen.corpus.columns import Columns, checked_columns
from latentgen.corpus.preview import Preview, preview
from latentgen.corpus.sources import open_sources
from latentgen.corpus.speakers import ReplyAs
from latentgen.corpus.splitting import post_key
from latentgen.text.language import Language, Tagged
from latentgen.text.languages import detect_language, get_language

SAMPLE = 3000  # posts and replies to tag; jieba would take most of an hour over a big corpus
_COMMONEST = 10


@dataclass(frozen=True)
class Spread:
    min: int
    median: float
    mean: float
    max: int

    @classmethod
    def of(cls, values: Sequence[int]) -> "Spread":
        return cls(min(values), statistics.median(values), round(statistics.fmean(values), 2), max(values))


@dataclass(frozen=True)
class Pattern:
    tags: list[str]
    share: float
    example: str


@dataclass(frozen=True)
class Reply:
    text: str
    bags: int


@dataclass(frozen=True)
class Overlap:
    source: str
    posts: int  # of this corpus's distinct posts, those that the other has too
    pairs: int


@dataclass(frozen=True)
class Summary:
    source: str
    language: str
    bags: int
    posts: int  # distinct whatever their spacing, case, width or context
    pairs: int
    bags_with_context: int
    repeated_pairs: int
    respelled_posts: int  # other spellings of those posts
    faulty_rows: int
    replies_per_bag: Spread
    post_words: Spread
    reply_words: Spread
    sampled: bool  # whether words and patterns come from a sample
    commonest_replies: list[Reply]
    patterns: list[Pattern]
    overlap: list[Overlap]
    chats: ChatSummary | None  # both are given only for a log or an export
    learned: Preview | None


def summarize(
    sources: Any,
    columns: Columns | None = None,
    language: str | None = None,
    encoding: str | None = None,
    reply_as: ReplyAs = None,
) -> list[Summary]:
    """A summary of each source. Two parallel files are one source."""
    columns = checked_columns(columns)
    chosen = get_language(language) if language else None
    corpora = []
    for source in open_sources(sources, columns, encoding):
        collector = BagCollector(columns, reply_as=reply_as)
        collector.add(source)
        corpora.append(_Corpus(source.name, collector))
    return [corpus.summary(chosen, [other for other in corpora if other is not corpus]) for corpus in corpora]


class _Corpus:
    def __init__(self, name: str, collector: BagCollector) -> None:
        self.name, self.bags = name, collector.bags()
        self.repeated_pairs, self.faulty_rows = collector.repeated_pairs, collector.faulty_rows
        self.chats, self.speakers = collector.chats, collector.speakers
        self.by_post: dict[str, list[Bag]] = {}
        for bag in self.bags:
            self.by_post.setdefault(post_key(bag.post), []).append(bag)

    def summary(self, language: Language | None, others: list["_Corpus"]) -> Summary:
        posts = [bag.post for bag in self.bags]
        replies = [reply for bag in self.bags for reply in bag.responses]
        language = language or get_language(detect_language(posts + replies))
        tagged_replies = _tag_sample(replies, language)
        repeated = [Reply(text, count) for text, count in Counter(replies).most_common(_COMMONEST) if count > 1]
        return Summary(
            source=self.name,
            language=language.name,
            bags=len(self.bags),
            posts=len(self.by_post),
            pairs=len(replies),
            bags_with_context=sum(bool(bag.context) for bag in self.bags),
            repeated_pairs=self.repeated_pairs,
            respelled_posts=len(set(posts)) - len(self.by_post),
            faulty_rows=self.faulty_rows,
            replies_per_bag=Spread.of([len(bag.responses) for bag in self.bags]),
            post_words=Spread.of([len(post.words) for post in _tag_sample(posts, language)]),
            reply_words=Spread.of([len(reply.words) for reply in tagged_replies]),
            sampled=len(replies) > SAMPLE,
            commonest_replies=repeated,
            patterns=_commonest_patterns(tagged_replies),
            overlap=[self._overlap(other) for other in others],
            chats=self.chats,
            learned=preview(self.bags[:SAMPLE], self.speakers, language) if self.chats else None,
        )

    def _overlap(self, other: "_Corpus") -> Overlap:
        shared = self.by_post.keys() & other.by_post.keys()
        pairs = sum(len(self._reply_keys(key) & other._reply_keys(key)) for key in shared)
        return Overlap(other.name, len(shared), pairs)

    def _reply_keys(self, key: str) -> set[str]:
        return {post_key(reply) for bag in self.by_post[key] for reply in bag.responses}


def _tag_sample(texts: list[str], language: Language) -> list[Tagged]:
    sample = random.Random(0).sample(texts, SAMPLE) if len(texts) > SAMPLE else texts
    return [language.tag(language.tidy(text)) for text in sample]


def _commonest_patterns(replies: list[Tagged]) -> list[Pattern]:
    examples = {tuple(reply.tags): "".join(reply.words) for reply in reversed(replies)}
    counts = Counter(tuple(reply.tags) for reply in replies if all(reply.tags))  # given words may have no tags
    return [
        Pattern(list(tags), round(count / len(replies), 4), examples[tags])
        for tags, count in counts.most_common(_COMMONEST)
    ]
