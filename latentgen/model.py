"""The generator and the predictor together, and how they turn posts into drafts."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from latentgen.config import DecodingConfig
from latentgen.corpus.bags import Bag
from latentgen.corpus.tagged import turns_of
from latentgen.corpus.turns import legible
from latentgen.decoding.ranking import Draft, Reply
from latentgen.decoding.rules import Rules
from latentgen.decoding.search import Beam, Hypothesis, Sample, search
from latentgen.latents import PREDICTORS
from latentgen.models.generator import Generator, Posts
from latentgen.models.guide import Pattern
from latentgen.storage import Blueprint
from latentgen.text.language import bare_words
from latentgen.text.languages import get_language
from latentgen.text.vocabulary import LONGEST_PIECE

_NOISE_STEPS = 256


class Prompt(NamedTuple):
    pieces: list[int]
    rare: list[str]
    words: set[str]


class Model(nn.Module):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint, config = blueprint, blueprint.config
        self.language = get_language(config.language, config.tagger)
        guided = config.latent != "none"
        self.generator = Generator(config.generator, blueprint.vocabulary, blueprint.tags if guided else None)
        width = self.generator.embedding.embedding_dim
        self.predictor = PREDICTORS[config.latent](blueprint.candidates, width) if guided else None
        self.rules = Rules(blueprint.vocabulary, guided)

    def prompt(self, bag: Bag) -> Prompt:
        limit = self.blueprint.config.generator.max_post_pieces
        texts = turns_of(bag)[:limit] if self.blueprint.config.reads_context else [bag.post]
        # More characters than this could never fit, so they are not worth tagging.
        tidied = (self.language.tidy(legible(text)[: limit * LONGEST_PIECE]) for text in texts)
        turns = [self.language.split(text) for text in tidied]
        pieces, rare = self.blueprint.vocabulary.encode_post(turns, limit)
        return Prompt(pieces, rare, {word for words in turns for word in bare_words(words)})

    @torch.no_grad()
    def draft(
        self, prompts: Sequence[Prompt], config: DecodingConfig, forced: Pattern | None, seed: int | None
    ) -> list[list[Draft]]:
        """At least `config.drafts` replies for each post, spread over its likeliest patterns or all in a forced one.

        A model without a latent samples them or, given no seed, takes them from one wide beam.
        """
        posts = self.generator.encode([prompt.pieces for prompt in prompts])
        patterns: list[Pattern] | None = None
        log_probs = torch.zeros(len(prompts), 1)
        if forced:
            patterns = [forced] * len(prompts)
        elif self.predictor is not None:
            patterns, log_probs = self.predictor.likeliest(posts, config.drafts)
        strategy: Beam | Sample = Beam(max(config.beam, -(-config.drafts // log_probs.shape[1])))
        if patterns is None and seed is not None:
            log_probs = torch.zeros(len(prompts), config.drafts * config.beam)
            strategy = Sample(config.temperature, _noise(prompts, log_probs.shape[1], seed).to(self.generator.device))

        per_post, pattern_log_probs = log_probs.shape[1], log_probs.flatten().tolist()
        found = self.write(posts, per_post, patterns, strategy, config)
        drafts: list[list[Draft]] = [[] for _ in prompts]
        for request, hypotheses in enumerate(found):
            post, pattern = request // per_post, patterns[request] if patterns else None
            drafts[post] += [
                Draft(
                    self.read(hypothesis, prompts[post].rare), hypothesis.log_prob, pattern, pattern_log_probs[request]
                )
                for hypothesis in hypotheses
            ]
        return drafts

    def write(
        self,
        posts: Posts,
        per_post: int,
        patterns: Sequence[Pattern] | None,
        strategy: Beam | Sample,
        config: DecodingConfig | None = None,
    ) -> list[list[Hypothesis]]:
        """The hypotheses of `per_post` requests for each post."""
        penalty = (config or self.blueprint.config.decoding).repeat_penalty
        max_words = self.blueprint.config.generator.max_reply_words
        return search(self.generator, self.rules, posts, per_post, patterns, strategy, max_words, penalty)

    def read(self, hypothesis: Hypothesis, rare: Sequence[str]) -> Reply:
        text = self.language.tidy(self.blueprint.vocabulary.decode(hypothesis.pieces, rare))
        words, tags = self.language.tag(text)
        return Reply(text, bare_words(words), tags if all(tags) else None)


def _noise(prompts: Sequence[Prompt], count: int, seed: int) -> Tensor:
    """Random numbers that depend on the seed and the post, and not on what else is in the batch."""
    keys = (hashlib.sha256(repr((seed, prompt.pieces)).encode()).digest() for prompt in prompts)
    streams = (np.random.default_rng(int.from_bytes(key)) for key in keys)
    return torch.from_numpy(np.concatenate([stream.random((count, _NOISE_STEPS), np.float32) for stream in streams]))
