"""Tagged bags as token ids, ready to train on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from latentgen.candidate import Latent
from latentgen.corpus.stored import LazySequence, spread
from latentgen.corpus.tagged import TaggedBag, TaggedCorpus
from latentgen.text.language import Tagged
from latentgen.text.tokenizer import Slots, Tokenizer

# A larger corpus is encoded batch by batch, and its vocabulary, lexicon and latents come from about this many pairs.
PAIRS_IN_MEMORY = 150_000
_MOST_REPLIES = 32  # a larger bag becomes several examples, so that no single one overruns a batch
_MEASURED = 500


class Example(NamedTuple):
    post: list[int]
    slots: Slots
    replies: list[list[int]]
    latents: list[Latent]  # what each reply is trained under
    bag: TaggedBag  # whole, for the reward

    @property
    def size(self) -> int:
        """Its cost in a batch, in tokens. The post counts too, so that a long one with a short reply is not cheap."""
        return max(sum(map(len, self.replies)), len(self.post) // 4)


class Encoder(NamedTuple):
    vocabulary: Tokenizer
    max_post_pieces: int
    label: Callable[[Tagged], Latent]

    def __call__(self, bag: TaggedBag, start: int = 0, count: int = _MOST_REPLIES) -> Example:
        post, slots = self.vocabulary.encode_post(bag.turns, self.max_post_pieces)
        replies = bag.replies[start : start + count]
        tokens = [self.vocabulary.encode_reply(reply.words, slots) for reply in replies]
        return Example(post, slots, tokens, list(map(self.label, replies)), bag)

    def whole(self, bag: TaggedBag) -> list[Example]:
        return [self(bag, start) for start in range(0, len(bag.replies), _MOST_REPLIES)]


class Examples(NamedTuple):
    """A training set, indexed both by post and by post-reply pair."""

    by_post: Sequence[Example]
    sizes: np.ndarray  # of the examples in `by_post`
    by_pair: Sequence[Example]

    @classmethod
    def in_memory(cls, examples: list[Example]) -> Self:
        post, place = _runs(np.array([len(example.replies) for example in examples]))

        def pair(i: int) -> Example:
            example, only = examples[post[i]], slice(place[i], place[i] + 1)
            return example._replace(replies=example.replies[only], latents=example.latents[only])

        return cls(examples, np.array([example.size for example in examples]), LazySequence(len(post), pair))

    @classmethod
    def of(cls, corpus: TaggedCorpus, encode: Encoder) -> Self:
        if len(corpus.reply_words) <= PAIRS_IN_MEMORY:
            return cls.in_memory([example for bag in corpus.tagged for example in encode.whole(bag)])
        bag, place = _runs(corpus.reply_counts)
        firsts = np.flatnonzero(place % _MOST_REPLIES == 0)
        by_post = LazySequence(len(firsts), lambda i: encode(corpus.tagged[bag[firsts[i]]], place[firsts[i]]))
        by_pair = LazySequence(len(bag), lambda i: encode(corpus.tagged[bag[i]], place[i], count=1))
        words, measured = np.add.reduceat(corpus.reply_words, firsts), spread(len(firsts), _MEASURED)
        tokens_per_word = sum(by_post[i].size for i in measured) / words[measured].sum()
        return cls(by_post, np.ceil(words * tokens_per_word).astype(np.int64), by_pair)


def sample_indices(corpus: TaggedCorpus) -> list[int]:
    """Return the indices of all the bags, or of an evenly spaced sample of a large corpus."""
    bags = len(corpus.tagged)
    return spread(bags, -(-bags * PAIRS_IN_MEMORY // len(corpus.reply_words)))


def _runs(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For consecutive groups of these sizes, return each member's group and its index in the group."""
    group = np.arange(len(counts), dtype=np.int32).repeat(counts)
    return group, (np.arange(len(group)) - (counts.cumsum() - counts)[group]).astype(np.int32)
