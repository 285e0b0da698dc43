"""The words that a tagger knows, as a trie of a language model's tokens, with the tags and frequency of each."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from heapq import nlargest
from importlib.metadata import version
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from latentgen.files.cache import cached_table, code_digest
from latentgen.text.dialogue_tokenizer import DialogueTokenizer
from latentgen.text.language import Entry, Language, Tagged
from latentgen.text.lexicon import Lexicon
from latentgen.text.tokenizer import PAD, RESERVED, Tokens

Tags = tuple[str, ...]
Spelled = tuple[Tokens, Tags, float]  # with its frequency
_LONGEST = 12  # tokens
_MOST_CORPUS_WORDS = 3000  # that the dictionary lacks; a tagger is slow to guess their tags
_RARE = 1e-7


class Node(NamedTuple):
    """The entries from `start` to `stop` share their first `depth` tokens."""

    start: int
    stop: int
    depth: int


class Children(NamedTuple):
    """Of the words that go on with each token, the share by frequency that have the wanted tags."""

    tokens: np.ndarray
    ending: np.ndarray  # and end with it
    going_on: np.ndarray  # and have more tokens


class Level(NamedTuple):
    """The entries that have a token at some depth."""

    entries: np.ndarray  # their numbers
    tokens: np.ndarray
    ends: np.ndarray  # whether it is their last
    kinds: np.ndarray
    frequencies: np.ndarray


class WordTrie:
    """An entry is a word, or a few that a token joins, as in `don't`."""

    def __init__(self, table: pa.Table, closing: Iterable[int] = ()) -> None:
        """From what `tabulate` gives. A `closing` token ends the reply."""
        self.closing, tags = frozenset(closing), table["tags"].combine_chunks().dictionary_encode()
        self.kinds = {tuple(kind.split("\t")): place for place, kind in enumerate(tags.dictionary.to_pylist())}
        self._tokens = np.stack([table[str(depth)].to_numpy() for depth in range(_LONGEST + 1)])
        self._kinds, self._frequencies = tags.indices.to_numpy(), table["frequency"].to_numpy()
        self.root, self.children = Node(0, len(table), 0), lru_cache(1024)(self._children)

    def child(self, node: Node, token: int) -> Node:
        start, stop = self._tokens[node.depth, node.start : node.stop].searchsorted(
            np.array([token, token + 1], np.int32)
        )
        return Node(node.start + int(start), node.start + int(stop), node.depth + 1)

    def levels(self) -> Iterator[Level]:
        for tokens, after in pairwise(self._tokens):
            if len(rows := np.flatnonzero(tokens != PAD)):
                yield Level(rows, tokens[rows], after[rows] == PAD, self._kinds[rows], self._frequencies[rows])

    def spelling(self, entry: int) -> Tokens:
        return tuple(token for token in self._tokens[:, entry].tolist() if token != PAD)

    def _children(self, node: Node, wanted: frozenset[int]) -> Children:
        rows = slice(node.start, node.stop)
        tokens, after, frequencies = *self._tokens[node.depth : node.depth + 2, rows], self._frequencies[rows]
        firsts = np.flatnonzero(np.diff(tokens, prepend=-1))
        suitable = frequencies * np.isin(self._kinds[rows], list(wanted)) * (tokens != PAD)
        masses = suitable * (after == PAD), suitable * (after != PAD), frequencies
        ending, going_on, total = (np.add.reduceat(mass, firsts) for mass in masses)
        kept = ending + going_on > 0
        return Children(tokens[firsts[kept]], (ending / total)[kept], (going_on / total)[kept])


def tabulate(entries: Iterable[Spelled]) -> pa.Table:
    """In order, with a column for the token at each depth."""
    rows = sorted((tuple(ids), tags, frequency) for ids, tags, frequency in entries if 0 < len(ids) <= _LONGEST)
    tokens = np.array([ids + (PAD,) * (_LONGEST + 1 - len(ids)) for ids, _, _ in rows], np.int32).T.copy()
    others = {"tags": ["\t".join(tags) for _, tags, _ in rows], "frequency": [frequency for _, _, frequency in rows]}
    return pa.table({str(depth): column for depth, column in enumerate(tokens)} | others)


@lru_cache(maxsize=4)
def trie_of(
    tokenizer: DialogueTokenizer, language: Language, lexicon: Lexicon, tag: Callable[[str], Tagged]
) -> WordTrie:
    """It takes seconds to make, so it is cached on disk too, unless its tags are the corpus's own."""
    key = [tokenizer.to_json(), language.name, language.tagger, language.whole_spans, lexicon.counts]
    key += [code_digest("text", "decoding")]
    key += map(version, ("jieba", "rjieba", "textblob", "wordfreq"))

    def make() -> pa.Table:
        return tabulate(_entries(tokenizer, language, lexicon, tag))

    table = make() if language.tagger == "given" else cached_table("words", key, make)
    return WordTrie(table, tokenizer.closing_tokens)


def _entries(
    tokenizer: DialogueTokenizer, language: Language, lexicon: Lexicon, tag: Callable[[str], Tagged]
) -> list[Spelled]:
    """The tagger's dictionary, the corpus's other words, and the tokens that are whole words or marks."""
    entries = list(language.dictionary())
    known = {entry.word for entry in entries}
    others = nlargest(_MOST_CORPUS_WORDS, sorted(lexicon.counts.keys() - known), key=lexicon.counts.__getitem__)
    for word in others:
        share = _RARE * (1 + lexicon.counts[word])
        forms = dict.fromkeys((word, word.capitalize()))
        entries += [Entry(form, tags, share) for form in forms if all(tags := tuple(tag(form).tags))]
    spellings = tokenizer.spell([entry.word for entry in entries])
    spelled: list[Spelled] = [(ids, entry.tags, entry.frequency) for ids, entry in zip(spellings, entries, strict=True)]
    singles = {ids[0] for ids in spellings if len(ids) == 1}
    return [*spelled, *_whole_tokens(tokenizer, singles, known.union(others), tag)]


def _whole_tokens(
    tokenizer: DialogueTokenizer, listed: set[int], known: set[str], tag: Callable[[str], Tagged]
) -> Iterator[Spelled]:
    for token, text in enumerate(map(str.strip, tokenizer.tokens), start=RESERVED):
        is_one_word = text.isalpha() and text[0] < "\u2e80"  # where CJK starts, whose tokens may hold several
        if not text or token in listed or "\ufffd" in text or (is_one_word and text not in known):
            continue
        words, tags = tag(text)
        if all(tags) and all(word.strip() in known or not any(map(str.isalpha, word)) for word in words):
            yield (token,), tuple(tags), 10 * _RARE
