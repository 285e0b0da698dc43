"""A linear classifier on TF-IDF n-grams, and how familiar a text is by the same n-grams."""

from array import array
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Self
from zlib import crc32

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from latentgen.conversation.acts.surface import words_of
from latentgen.conversation.acts.utterances import Utterance

_BUCKETS = 1 << 23  # n-grams are known by their hashes
_MOST_KEPT = 200_000
_LONGEST_WORD = 40
_STRANGEST_PERCENT = 15  # of a corpus's own texts are less than fully familiar

Row = tuple[np.ndarray, np.ndarray]  # a text's known n-grams, and their TF-IDF values


class NgramIndex(nn.Module):
    """The n-grams of the training texts."""

    buckets: Tensor
    idf: Tensor  # of each, and then of an unknown one
    usual_coverage: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("buckets", torch.zeros(size, dtype=torch.int32))
        self.register_buffer("idf", torch.ones(size + 1))
        self.register_buffer("usual_coverage", torch.ones(()))

    def __len__(self) -> int:
        return len(self.buckets)

    @classmethod
    def learn(cls, texts: Sequence[str]) -> Self:
        spelling, phrases = _hashed(list(dict.fromkeys(texts)))
        buckets, counts = np.unique(np.concatenate([spelling.indices, phrases.indices]), return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_KEPT])
        index = cls(len(kept))
        index.buckets[:] = torch.from_numpy(buckets[kept])
        index.idf[:] = torch.from_numpy(1 + np.log((spelling.shape[0] + 1) / (np.append(counts[kept], 0) + 1)))
        # To a text that was left out, an n-gram that only it has would be unknown.
        sample = index._weighted(spelling[:: 1 + spelling.shape[0] // 5000])
        coverage = sample.power(2) @ np.append(counts[kept] > 1, False)
        index.usual_coverage.fill_(np.percentile(coverage, _STRANGEST_PERCENT).clip(0.3, 0.7))
        return index

    def rows(self, texts: Sequence[str]) -> list[Row]:
        spelling, phrases = map(self._weighted, _hashed(texts))
        known = sparse.hstack([spelling[:, :-1], phrases[:, :-1]], format="csr")
        cuts = known.indptr[1:-1]
        return list(zip(np.split(known.indices % len(self), cuts), np.split(known.data, cuts), strict=True))

    def familiarity(self, texts: Sequence[str]) -> np.ndarray:
        """From 0, for a text spelled like nothing in training, to 1 for one that is covered as well as most."""
        coverage = self._weighted(_hashed(texts)[0])[:, :-1].power(2).sum(axis=1)
        return np.minimum(coverage / float(self.usual_coverage), 1.0) ** 2

    def _weighted(self, hashed: sparse.csr_array) -> sparse.csr_array:
        """Unit rows. Unknown n-grams go to a last column and take their share, so they weaken the evidence."""
        buckets = self.buckets.numpy()
        distinct, inverse = np.unique(hashed.indices, return_inverse=True)
        places = np.searchsorted(buckets, distinct)
        places[buckets[places % len(self)] != distinct] = len(self)
        columns, lengths = places[inverse], np.diff(hashed.indptr)
        values = self.idf.numpy()[columns]
        owners = np.repeat(np.arange(len(lengths)), lengths)
        values /= np.sqrt(np.bincount(owners, values**2))[owners]
        return sparse.csr_array((values, columns, hashed.indptr), shape=(len(lengths), len(self) + 1))


class NgramVoter(nn.Module):
    def __init__(self, index: NgramIndex, classes: int) -> None:
        super().__init__()
        self.rows = index.rows
        self.weight = nn.Parameter(torch.zeros(len(index), classes))  # no bias: no evidence, no preference

    def prepare(self, utterances: Sequence[Utterance]) -> list[Row]:
        return self.rows([utterance.text for utterance in utterances])

    def forward(self, rows: Sequence[Row]) -> Tensor:
        ngrams, values = (torch.from_numpy(np.concatenate(part)) for part in zip(*rows, strict=True))
        starts = torch.from_numpy(np.cumsum([0, *(len(row[0]) for row in rows[:-1])]))
        return F.embedding_bag(ngrams.long(), self.weight, starts, mode="sum", sparse=True, per_sample_weights=values)


def _hashed(texts: Sequence[str]) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Which n-grams each text has: of characters within its words, and of words."""
    split = list(map(words_of, texts))
    spelling = _as_matrix(set(chain.from_iterable(map(_spelling, words))) for words in split)
    return spelling, _as_matrix(map(_phrases, texts, split))


@lru_cache(1 << 16)
def _spelling(word: str) -> tuple[int, ...]:
    """A stem or a suffix counts wherever it occurs, which is what Turkish needs."""
    marked = f"<{word[:_LONGEST_WORD]}>"
    grams = (marked[start : start + size] for size in (3, 4, 5) for start in range(len(marked) - size + 1))
    return tuple(map(_hash, grams))


def _phrases(text: str, words: list[str]) -> set[int]:
    marked = ["<S>" if text[:1].isupper() else "<s>", *words, "</s>"]
    pairs = list(map(" ".join, pairwise(marked)))
    triples = map(" ".join, zip(pairs, marked[2:], strict=False))
    return set(map(_hash, chain(words, pairs, triples, [f"<s> {marked[1]}", f"<{len(words).bit_length()} bits>"])))


def _hash(ngram: str) -> int:
    return crc32(ngram.encode(errors="replace")) % _BUCKETS


def _as_matrix(rows: Iterable[set[int]]) -> sparse.csr_array:
    indices, ends = array("i"), array("i", [0])
    for row in rows:
        indices.extend(row)
        ends.append(len(indices))
    return sparse.csr_array((np.ones(len(indices), bool), indices, ends), shape=(len(ends) - 1, _BUCKETS))
