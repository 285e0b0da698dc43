"""The selector: it finds the training pairs whose posts mean most nearly what a post and its context do."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from latentgen.candidate import Pair
from latentgen.corpus.bags import Bag
from latentgen.corpus.splitting import post_key
from latentgen.corpus.stored import evenly_sampled
from latentgen.nn.embedding import embed, embed_now
from latentgen.predictors.pair_index import Chunk, Neighbour, PairIndex

logger = logging.getLogger(__name__)

SHORTLIST = 32  # pairs
_NEIGHBOURS, _SPARE = 16, 4  # posts; some are the asking post's own
_MOST_REPLIES = 8  # that the index keeps for a post
_CONTEXT_TURNS, _CONTEXT_WEIGHT = 2, 0.5
_POSTS_IN_CHUNK = 10_000


@dataclass(frozen=True)
class Selector:
    encoder: str
    index: PairIndex | None  # None in a model that was saved without its pairs
    exported: Callable[[Sequence[str]], np.ndarray] | None = None  # the encoder, outside PyTorch

    def select(self, bags: Sequence[Bag], device: torch.device) -> tuple[np.ndarray, list[list[Pair]]]:
        """Each post's vector, and its shortlist: a reply to each neighbour, nearest first, and then further ones.

        A bag that has replies is being trained on, and must not be shown them.
        """
        with torch.autocast(device.type, enabled=False), torch.autocast("cpu", enabled=False):
            # Embedding the training posts again would take most of the predictor's stage.
            known = self.index.vectors_of(bags) if self.index and bags[0].responses else {}
            if new := [i for i in range(len(bags)) if i not in known]:
                known |= zip(new, _vectors([bags[i] for i in new], partial(self.embed, device=device)), strict=True)
            vectors = np.stack([known[i] for i in range(len(bags))])
            if self.index is None:
                return vectors, [[] for _ in bags]
            found = self.index.nearest(vectors, _NEIGHBOURS + _SPARE)
        return vectors, [list(islice(_pairs(bag, near), SHORTLIST)) for bag, near in zip(bags, found, strict=True)]

    def embed(self, texts: Sequence[str], device: torch.device) -> np.ndarray:
        return self.exported(texts) if self.exported else embed_now(texts, self.encoder, device)


def index_pairs(path: Path, bags: Sequence[Bag], encoder: str, device: str | None, with_replies: bool) -> PairIndex:
    """Write the index of these bags, which are masked already. Embeddings are cached a chunk at a time."""
    cached = partial(embed, encoder=encoder, device=device, quickly=True)

    def chunks() -> Iterator[Chunk]:
        for start in range(0, len(bags), _POSTS_IN_CHUNK):
            logger.info("Indexing posts with %s: %s of %s", encoder, f"{start:,}", f"{len(bags):,}")
            whole = bags[start : start + _POSTS_IN_CHUNK]
            some = [Bag(bag.post, tuple(evenly_sampled(bag.responses, _MOST_REPLIES)), bag.context) for bag in whole]
            replies = cached([reply for bag in some for reply in bag.responses]) if with_replies else None
            yield Chunk(some, _vectors(some, cached), replies)

    return PairIndex.write(path, chunks())


def _vectors(bags: Sequence[Bag], encode: Callable[[Sequence[str]], np.ndarray]) -> np.ndarray:
    contexts = {i: " ".join(bag.context[-_CONTEXT_TURNS:]) for i, bag in enumerate(bags) if bag.context}
    encoded = encode([*(bag.post for bag in bags), *contexts.values()])
    vectors = encoded[: len(bags)]
    vectors[list(contexts)] += _CONTEXT_WEIGHT * encoded[len(bags) :]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)


def _pairs(bag: Bag, near: list[Neighbour]) -> Iterator[Pair]:
    hidden = set(map(post_key, (bag.post, *bag.responses))) if bag.responses else set()  # a reply is the next post
    near, seen = [each for each in near if post_key(each.post) not in hidden][:_NEIGHBOURS], set[str]()
    for place in range(_MOST_REPLIES):
        for post, replies, similarity, vectors in near:
            if place < len(replies) and replies[place] not in seen:
                seen.add(replies[place])
                yield Pair(post, replies[place], similarity, vectors[place])
