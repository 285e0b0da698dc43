"""A small Transformer decoder that writes the tag sequence."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from latentgen.candidate import Latent
from latentgen.config import DecodingConfig
from latentgen.decoding.constraints import Constraints, TokenRules
from latentgen.decoding.search import Hypothesis, search
from latentgen.decoding.strategies import Beam, Sample
from latentgen.generators.base import EncodedPosts
from latentgen.nn.packing import IMPOSSIBLE, Sequences, owners
from latentgen.nn.transformer import CrossKeys, Layer, Projection, SelfMask, embed_position, first_cache
from latentgen.predictors.base import Exploration, Predictor, Proposals
from latentgen.runtimes.base import FullDistribution
from latentgen.runtimes.eager import EagerState
from latentgen.text.bpe import WORD_END, BpeTokenizer
from latentgen.text.tokenizer import END, RESERVED, START

_WIDEST, _LAYERS, _POSITIONS = 256, 2, 64


class _Memory(NamedTuple):
    posts: Sequences
    projected: list[Tensor]  # each layer's keys and values
    post_of: Tensor  # each row
    keys: list[CrossKeys]

    @classmethod
    def of(cls, posts: Sequences, projected: list[Tensor], post_of: Tensor) -> Self:
        view = posts.readers(post_of)
        return cls(posts, projected, post_of, [CrossKeys.of(view, each) for each in projected])


class TagDecoder(Predictor):
    """Its candidates only serve `inspect`, and bound the length of what REINFORCE samples."""

    def __init__(self, candidates: Sequence[Latent], width: int, tags: Sequence[str]) -> None:
        super().__init__(candidates)
        self.tags, self.ids = list(tags), {tag: place for place, tag in enumerate(tags, start=RESERVED)}
        # To the search, each tag is a word of one token.
        self.rules = TokenRules(BpeTokenizer([f"{tag}{WORD_END}" for tag in tags], [], "", None))
        inner = min(width, _WIDEST)
        heads = math.gcd(inner, 4)
        self.read = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, inner))
        self.embedding, self.positions = nn.Embedding(RESERVED + len(tags), inner), nn.Embedding(_POSITIONS, inner)
        self.memories = nn.ModuleList(Projection(inner, heads, parts=2) for _ in range(_LAYERS))
        self.layers = nn.ModuleList(Layer(inner, heads, dropout=0.0, sources=1) for _ in range(_LAYERS))
        self.output = nn.Sequential(nn.LayerNorm(inner), nn.Linear(inner, RESERVED + len(tags)))
        for embedding in (self.embedding, self.positions):
            nn.init.normal_(embedding.weight, std=0.3)

    def loss(self, posts: EncodedPosts, latents: Sequence[Sequence[Latent]]) -> Tensor:
        targets = self._targets([pattern for bag in latents for pattern in bag])
        return -_log_probs(targets, self(posts, targets, owners(map(len, latents), targets.ids.device)))

    def likeliest(self, posts: EncodedPosts, count: int, lengths: range) -> Proposals:
        # One tag over the limit marks a pattern that was cut short.
        found = self._write(posts, 1, Beam(count), range(lengths.start, lengths.stop + 1))
        hypotheses = [hypothesis for group in found for hypothesis in group[: min(map(len, found))]]
        log_probs = torch.tensor([hypothesis.log_prob for hypothesis in hypotheses]).view(len(found), -1)
        return Proposals(list(map(self._pattern, hypotheses)), log_probs)

    def explore(self, posts: EncodedPosts, noise: Tensor, reference: Self) -> Exploration:
        device, count, longest = posts.states.device, noise.shape[1], 2 * max(map(len, self.candidates))
        sample = Sample(1.0, noise.flatten(0, 1))
        patterns = [self._pattern(best) for best, *_ in self._write(posts, count, sample, range(1, longest + 1))]
        targets, post_of = self._targets(patterns), owners([count] * len(posts.tokens), device)
        own, before = self(posts, targets, post_of), reference(posts, targets, post_of)
        # Exact at each tag, and sampled over the tags that lead to it.
        entropy, kl = (targets.total((own.exp() * terms).sum(1)).view(-1, count) for terms in (-own, own - before))
        return Exploration(Proposals(patterns, _log_probs(targets, own).view(-1, count)), entropy.mean(1), kl.mean(1))

    def forward(self, posts: EncodedPosts, targets: Sequences, post_of: Tensor) -> Tensor:
        """Log-probabilities [T, V] at each place of each pattern, given the tags before it."""
        memory = self._remember(posts.sequences, posts.states, post_of[targets.owner])
        masks = [SelfMask.of(targets.grid, causal=True)] * _LAYERS
        return self._decode(targets.shifted(START), targets.position, masks, memory)

    def prefill(self, inputs: tuple[Sequences, Tensor, Tensor]) -> tuple[FullDistribution, Tensor, _Memory]:
        memory, zeros = self._remember(*inputs), torch.zeros_like(inputs[2])
        cache = first_cache(memory.projected, zeros.shape[0])
        return self.step(zeros + START, zeros, cache, memory), cache, memory

    def step(self, tokens: Tensor, words: Tensor, cache: Tensor, memory: _Memory) -> FullDistribution:
        position, caches = cache.shape[0] - 1, [cache.select(1, i) for i in range(_LAYERS)]
        return FullDistribution(self._decode(tokens, position, caches, memory).exp())

    def select(self, memory: _Memory, rows: Tensor) -> _Memory:
        return _Memory.of(memory.posts, memory.projected, memory.post_of[rows])

    def _remember(self, posts: Sequences, states: Tensor, post_of: Tensor) -> _Memory:
        states = self.read(states.detach())
        return _Memory.of(posts, [posts.grid.spread(project(states)) for project in self.memories], post_of)

    def _decode(
        self, previous: Tensor, position: Tensor | int, own: Sequence[SelfMask | Tensor], memory: _Memory
    ) -> Tensor:
        states = self.embedding(previous) + embed_position(position, self.positions.weight)
        for layer, *contexts in zip(self.layers, own, memory.keys, strict=True):
            states = layer(states, *contexts)
        # The search never takes a reserved token, or ends an empty pattern, so neither may hold probability.
        tokens = torch.arange(self.embedding.num_embeddings, device=previous.device)
        barred = (tokens < RESERVED) & ((tokens != END) | (previous == START)[:, None])
        return self.output(states).float().masked_fill(barred, IMPOSSIBLE).log_softmax(-1)

    @torch.no_grad()
    def _write(
        self, posts: EncodedPosts, count: int, strategy: Beam | Sample, lengths: range
    ) -> list[list[Hypothesis]]:
        requests, free_to_repeat = len(posts.tokens) * count, DecodingConfig(repeat_penalty=0.0, no_repeat=0)
        constraints = Constraints(self.rules, free_to_repeat, [lengths] * requests, [0] * requests)
        state = EagerState(self, (posts.sequences, posts.states, constraints.start.request // count))
        return search(state, constraints, strategy)

    def _targets(self, patterns: Sequence[Latent]) -> Sequences:
        ids = [[*(self.ids[tag] for tag in pattern if tag in self.ids), END] for pattern in patterns]
        return Sequences.of([row if len(row) > 1 else [RESERVED, END] for row in ids], self.embedding.weight.device)

    def _pattern(self, hypothesis: Hypothesis) -> Latent:
        return [self.tags[token - RESERVED] for token in hypothesis.tokens]


def _log_probs(targets: Sequences, distributions: Tensor) -> Tensor:
    return targets.total(distributions.gather(1, targets.ids[:, None])[:, 0])
