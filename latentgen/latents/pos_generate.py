"""`pos-generate`: a small Transformer decoder that writes the tag sequence."""

import math
from collections.abc import Callable, Sequence
from typing import Self

import torch
from torch import Tensor, nn

from latentgen.candidate import Latent
from latentgen.config import Config, DecodingConfig
from latentgen.decoding.rules import Restrictions, Rules
from latentgen.decoding.search import Hypothesis, search
from latentgen.decoding.strategies import Beam, Sample
from latentgen.latents.patterns import commonest, count_patterns
from latentgen.latents.predictor import Exploration, Predictor, Proposals
from latentgen.models.generator import Known, Posts
from latentgen.models.packing import IMPOSSIBLE, Sequences, owners
from latentgen.models.transformer import (
    Attend,
    CachedWriter,
    Layer,
    Projection,
    Step,
    attend_across,
    attend_within,
    bind_all,
    embed_position,
)
from latentgen.text.language import Tagged
from latentgen.text.vocabulary import END, RESERVED, START, WORD_END, Vocabulary

_WIDEST, _LAYERS, _POSITIONS = 256, 2, 64


class PosGenerator(Predictor):
    """Its candidates only serve `inspect`, and bound the length of what REINFORCE samples."""

    def __init__(self, candidates: Sequence[Latent], width: int, tags: Sequence[str] = ()) -> None:
        super().__init__(candidates, width)
        self.tags, self.ids = list(tags), {tag: place for place, tag in enumerate(tags, start=RESERVED)}
        # To the search, each tag is a word of one piece.
        self.rules = Rules(Vocabulary([f"{tag}{WORD_END}" for tag in tags], [], ""))
        inner = min(width, _WIDEST)
        heads = math.gcd(inner, 4)
        self.read = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, inner))
        self.embedding, self.positions = nn.Embedding(RESERVED + len(tags), inner), nn.Embedding(_POSITIONS, inner)
        self.memories = nn.ModuleList(Projection(inner, heads, parts=2) for _ in range(_LAYERS))
        self.layers = nn.ModuleList(Layer(inner, heads, dropout=0.0, sources=1) for _ in range(_LAYERS))
        self.output = nn.Sequential(nn.LayerNorm(inner), nn.Linear(inner, RESERVED + len(tags)))
        for embedding in (self.embedding, self.positions):
            nn.init.normal_(embedding.weight, std=0.3)

    @classmethod
    def choose_candidates(cls, replies: Sequence[Tagged], config: Config) -> list[Latent]:
        assert config.predictor.candidates
        return commonest(count_patterns(replies), config.predictor.candidates)

    def loss(self, posts: Posts, latents: Sequence[Sequence[Latent]]) -> Tensor:
        targets = self._targets([pattern for bag in latents for pattern in bag])
        return -_log_probs(targets, self(posts, targets, owners(map(len, latents), targets.ids.device)))

    def likeliest(self, posts: Posts, count: int, lengths: range) -> Proposals:
        # One tag over the limit marks a pattern that was cut short.
        found = self._write(posts, 1, Beam(count), range(lengths.start, lengths.stop + 1))
        hypotheses = [hypothesis for group in found for hypothesis in group[: min(map(len, found))]]
        log_probs = torch.tensor([hypothesis.log_prob for hypothesis in hypotheses]).view(len(found), -1)
        return Proposals(list(map(self._pattern, hypotheses)), log_probs)

    def explore(self, posts: Posts, noise: Tensor, reference: Self) -> Exploration:
        device, count, longest = posts.states.device, noise.shape[1], 2 * max(map(len, self.candidates))
        sample = Sample(1.0, noise.flatten(0, 1))
        patterns = [self._pattern(best) for best, *_ in self._write(posts, count, sample, range(1, longest + 1))]
        targets, post_of = self._targets(patterns), owners([count] * len(posts.pieces), device)
        own, before = self(posts, targets, post_of), reference(posts, targets, post_of)
        # Exact at each tag, and sampled over the tags that lead to it.
        entropy, kl = (targets.total((own.exp() * terms).sum(1)).view(-1, count) for terms in (-own, own - before))
        return Exploration(Proposals(patterns, _log_probs(targets, own).view(-1, count)), entropy.mean(1), kl.mean(1))

    def forward(self, posts: Posts, targets: Sequences, post_of: Tensor) -> Tensor:
        """Log-probabilities [T, V] at each place of each pattern, given the tags before it."""
        own = [attend_within(targets.grid, causal=True)] * _LAYERS
        decode = self._decoder(posts, self._remember(posts), post_of[targets.owner])
        return decode(targets.shifted(START), targets.position, own)

    def _remember(self, posts: Posts) -> list[Tensor]:
        states = self.read(posts.states.detach())
        return [posts.sequences.grid.spread(project(states)) for project in self.memories]

    def _decoder(self, posts: Posts, memories: Sequence[Tensor], post: Tensor) -> Callable[..., Tensor]:
        """The decoder for tokens that read these posts."""
        view = posts.sequences.readers(post)
        layers = list(zip(bind_all(self.layers), (attend_across(view, each) for each in memories), strict=True))
        pieces = torch.arange(self.embedding.num_embeddings, device=post.device)

        def decode(previous: Tensor, position: Tensor | int, own: Sequence[Attend]) -> Tensor:
            states = self.embedding(previous) + embed_position(position, self.positions.weight)
            for (layer, across), attend in zip(layers, own, strict=True):
                states = layer(states, attend, across)
            # The search never takes a reserved piece, or ends an empty pattern, so neither may hold probability.
            barred = (pieces < RESERVED) & ((pieces != END) | (previous == START)[:, None])
            return self.output(states).float().masked_fill(barred, IMPOSSIBLE).log_softmax(-1)

        return decode

    @torch.no_grad()
    def _write(self, posts: Posts, per_post: int, strategy: Beam | Sample, lengths: range) -> list[list[Hypothesis]]:
        requests, free_to_repeat = len(posts.pieces) * per_post, DecodingConfig(repeat_penalty=0.0, no_repeat=0)
        restrictions = Restrictions(self.rules, free_to_repeat, [lengths] * requests, [0] * requests)
        memories = self._remember(posts)

        def prepare(request: Tensor) -> Step:
            decode = self._decoder(posts, memories, request // per_post)
            return lambda previous, position, _, own: Known(decode(previous, position, own).exp())

        return search(CachedWriter(_LAYERS, restrictions.start.request, prepare), restrictions, strategy)

    def _targets(self, patterns: Sequence[Latent]) -> Sequences:
        ids = [[*(self.ids[tag] for tag in pattern if tag in self.ids), END] for pattern in patterns]
        return Sequences.of([row if len(row) > 1 else [RESERVED, END] for row in ids], self.embedding.weight.device)

    def _pattern(self, hypothesis: Hypothesis) -> Latent:
        return [self.tags[piece - RESERVED] for piece in hypothesis.pieces]


def _log_probs(targets: Sequences, distributions: Tensor) -> Tensor:
    return targets.total(distributions.gather(1, targets.ids[:, None])[:, 0])
