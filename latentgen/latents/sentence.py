"""`sentence`: the latent is one of K training replies, which are spread over clusters of their embeddings."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein

from latentgen.candidate import Candidate, Draft, Latent
from latentgen.config import Config, round_size
from latentgen.errors import UserError
from latentgen.files.cache import cached_array
from latentgen.latents.base import Inventory, Labeller, LatentKind, check_length
from latentgen.nn.embedding import embed
from latentgen.predictors.sentence_selector import SentenceSelector
from latentgen.text.language import Tagged
from latentgen.text.spans import MASK

logger = logging.getLogger(__name__)

_REPLIES_PER_SENTENCE = 2.5
_MOST_CLUSTERS = 1000
_NEIGHBOURS = 16  # enough to get past a reply's near-copies
_NEAR_COPY = 0.75  # similarity of the letters, by edit distance
_REPLIES_AT_ONCE = 1024


class FollowsSentence(LatentKind):
    form, settings = "sentence", ("predictor.encoder",)

    def as_text(self, latent: Latent) -> str:
        return f" Like: {''.join(latent)}"

    def parse(self, pattern: str | Latent | None, like: Tagged | None, lengths: range, longest: int) -> Latent:
        if like is None:
            raise UserError("This model follows example sentences, not tags. Give one with --like.")
        return check_length(like.words, range(1, longest + 1), "An example")

    def candidate(self, draft: Draft, score: float) -> Candidate:
        return Candidate(draft.reply.text, sentence=MASK.sub("…", "".join(draft.latent)), score=score)


class Sentence(FollowsSentence):
    @classmethod
    def defaults(cls, pairs: int) -> dict[str, object]:
        return {"predictor.candidates": round_size(pairs / _REPLIES_PER_SENTENCE, 100, low=100, high=50_000)}

    @classmethod
    def learn(cls, replies: Sequence[Tagged], config: Config) -> Inventory:
        """From each cluster in proportion to its size: its most used replies, then those nearest its centre."""
        from sklearn.cluster import MiniBatchKMeans

        assert config.predictor.candidates
        texts, vectors = _embed_distinct(replies, (), config)
        uses, words = Counter(reply.text for reply in replies), {reply.text: tuple(reply.words) for reply in replies}
        clusters = min(config.predictor.candidates, _MOST_CLUSTERS, int(len(texts) ** 0.5))
        logger.info("Clustering %s replies", f"{len(texts):,}")
        kmeans = MiniBatchKMeans(clusters, init="random", n_init=1, batch_size=4096, random_state=config.seed % 2**32)
        cluster_of = kmeans.fit_predict(vectors)
        nearness = (vectors * kmeans.cluster_centers_[cluster_of]).sum(1)

        unlike: dict[str, int] = {}
        for i in sorted(range(len(texts)), key=lambda i: (-uses[texts[i]], -nearness[i])):
            unlike.setdefault(_letters(texts[i]), i)
        sizes, taken, claims = Counter(cluster_of.tolist()), Counter[int](), {}
        for i in unlike.values():
            claims[i] = sizes[cluster_of[i]] / (taken[cluster_of[i]] + 0.5)
            taken[cluster_of[i]] += 1
        chosen = sorted(claims, key=claims.__getitem__, reverse=True)[: config.predictor.candidates]
        return Inventory(candidates=[words[texts[i]] for i in chosen])

    def labeller(self, replies: Iterable[Tagged], dev: Iterable[Tagged], config: Config) -> Labeller:
        """A reply's nearest candidate by cosine, other than itself and its near-copies: they teach only copying."""
        texts, vectors, candidates = self._embed(replies, config)
        dev_texts, dev_vectors = _embed_distinct(dev, (), config)
        texts, vectors = texts + dev_texts, np.concatenate([vectors, dev_vectors])
        neighbours = cached_array("neighbours", [vectors, candidates], lambda: _neighbours(vectors, candidates))
        letters = [_letters("".join(words)) for words in self.candidates]

        def nearest(text: str, near: list[int]) -> Latent:
            own = _letters(text)
            unlike = (i for i in near if Levenshtein.normalized_similarity(own, letters[i]) < _NEAR_COPY)
            return self.candidates[next(unlike, near[-1])]

        labels = dict(zip(texts, map(nearest, texts, neighbours.tolist()), strict=True))
        return lambda reply: labels[reply.text]

    def build_predictor(self, width: int) -> SentenceSelector:
        return SentenceSelector(self.candidates, width)

    def initialize(self, predictor: SentenceSelector, replies: Sequence[Tagged], config: Config) -> None:
        predictor.set_embeddings(self._embed(replies, config)[2])

    def stored_text(self) -> str:
        return f"{len(self.candidates):,} training sentences, word for word, "

    def summary(self) -> dict[str, Any]:
        return {"sentences": ["".join(words) for words in self.candidates]}

    def describe(self) -> Iterator[str]:
        yield f"Sentences ({len(self.candidates):,})"
        yield from (f"  {''.join(words)}" for words in self.candidates)

    def _embed(self, replies: Iterable[Tagged], config: Config) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The distinct texts, their vectors, and the candidates' vectors."""
        candidates = ["".join(words) for words in self.candidates]
        texts, vectors = _embed_distinct(replies, candidates, config)
        rows = {text: row for row, text in enumerate(texts)}
        return texts, vectors, vectors[[rows[text] for text in candidates]]


def _embed_distinct(replies: Iterable[Tagged], others: Sequence[str], config: Config) -> tuple[list[str], np.ndarray]:
    texts = sorted({reply.text for reply in replies}.union(others))
    return texts, embed(texts, config.predictor.encoder, config.device)


def _neighbours(vectors: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    logger.info("Finding the nearest of %s sentences for each reply", f"{len(candidates):,}")
    keys, count = torch.from_numpy(candidates).T, min(_NEIGHBOURS, len(candidates))
    chunks = torch.from_numpy(vectors).split(_REPLIES_AT_ONCE)
    return torch.cat([(chunk @ keys).topk(count).indices.int() for chunk in chunks]).numpy()


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower())) or text
