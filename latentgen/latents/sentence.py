"""`sentence`: a classifier over K training replies, spread over clusters of their embeddings."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor, nn

from latentgen.candidate import Latent
from latentgen.config import Config
from latentgen.files.cache import cached_array
from latentgen.latents.classifier import Classifier
from latentgen.latents.embedding import embed
from latentgen.models.generator import Posts
from latentgen.models.packing import owners
from latentgen.text.language import Tagged

logger = logging.getLogger(__name__)

_MOST_CLUSTERS = 1000
_TRAITS = 96  # principal components of the embeddings
_NEIGHBOURS = 16  # enough to get past a reply's near-copies
_NEAR_COPY = 0.75  # similarity of the letters, by edit distance
_REPLIES_AT_ONCE = 1024


class SentenceSampler(Classifier):
    """A candidate is scored through its embedding: with a few replies for each, weights of its own would not learn."""

    form = "sentence"
    traits: Tensor  # [K, traits]

    def __init__(self, candidates: Sequence[Latent], width: int, tags: Sequence[str] = ()) -> None:
        super().__init__(candidates, width)
        self.places = {tuple(words): place for place, words in enumerate(candidates)}
        self.register_buffer("traits", torch.zeros(len(candidates), _TRAITS))
        self.by_trait = nn.Linear(width, _TRAITS)
        self.bias = nn.Parameter(torch.zeros(len(candidates)))
        for parameter in self.by_trait.parameters():
            nn.init.zeros_(parameter)

    @classmethod
    def choose_candidates(cls, replies: Sequence[Tagged], config: Config) -> list[Latent]:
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
        return [words[texts[i]] for i in chosen]

    def prepare(self, replies: Sequence[Tagged], config: Config) -> None:
        vectors = torch.from_numpy(self._embed(replies, config)[2]).double()  # fp32 can fail to converge
        centred = vectors - vectors.mean(0)
        traits = centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -_TRAITS:]
        self.traits[:, : traits.shape[1]] = 0.3 * traits / traits.std().nan_to_num().clamp(min=1e-6)

    def labeller(self, replies: Iterable[Tagged], dev: Iterable[Tagged], config: Config) -> Callable[[Tagged], Latent]:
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

    def logits(self, summary: Tensor) -> Tensor:
        return self.by_trait(summary) @ self.traits.T + self.bias

    def loss(self, posts: Posts, latents: Sequence[Sequence[Latent]]) -> Tensor:
        labels = [self.places[tuple(words)] for bag in latents for words in bag]
        return -self(posts)[owners(map(len, latents), self.bias.device), labels]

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
