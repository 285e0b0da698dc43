"""The generator and the predictor together, and how they turn posts into drafts."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from latentgen.candidate import Latent
from latentgen.config import DecodingConfig
from latentgen.corpus.bags import Bag
from latentgen.corpus.tagged import turns_of
from latentgen.corpus.turns import legible
from latentgen.decoding.bans import bans_of
from latentgen.decoding.ranking import Draft, Reply
from latentgen.decoding.rules import Restrictions, Rules
from latentgen.decoding.search import Beam, Hypothesis, Sample, search
from latentgen.latents import PREDICTORS, form_of
from latentgen.models.backbone import Backbone
from latentgen.models.generator import Generator, Posts
from latentgen.models.guided import GuidedGenerator
from latentgen.storage import Blueprint
from latentgen.text.backbone_vocabulary import BackboneVocabulary
from latentgen.text.language import bare_words
from latentgen.text.languages import get_language
from latentgen.text.vocabulary import LONGEST_PIECE, SLOTS

_NOISE_STEPS = 256


class Prompt(NamedTuple):
    pieces: list[int]
    rare: list[str]
    words: set[str]  # of the post
    earlier_words: set[str]  # of its context


class Model(nn.Module):
    generator: Generator

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint, config, vocabulary = blueprint, blueprint.config, blueprint.vocabulary
        self.language, self.form = get_language(config.language, config.tagger), form_of(config.latent)
        if isinstance(vocabulary, BackboneVocabulary):
            self.generator = Backbone(config.backbone or {}, vocabulary, self.form)
        else:
            self.generator = GuidedGenerator(config.generator, vocabulary, self.form, blueprint.tags)
        kind = PREDICTORS.get(config.latent)
        self.predictor = kind(blueprint.candidates, self.generator.width, blueprint.tags) if kind else None
        self.rules = Rules(vocabulary, may_end=not self.generator.ends_with_pattern)

    def prompt(self, bag: Bag) -> Prompt:
        limit = self.blueprint.config.generator.max_post_pieces
        texts = turns_of(bag)[:limit] if self.blueprint.config.reads_context else [bag.post]
        # More characters than this could never fit, so they are not worth tagging.
        tidied = (self.language.tidy(legible(text)[: limit * LONGEST_PIECE]) for text in texts)
        turns = [self.language.split(text) for text in tidied]
        pieces, rare = self.blueprint.vocabulary.encode_post(turns, limit)
        post, *earlier = (set(bare_words(words)) for words in turns)
        return Prompt(pieces, rare, post, set().union(*earlier))

    def lengths(self, config: DecodingConfig) -> range:
        """The numbers of words that a reply may have."""
        most = self.blueprint.config.generator.max_reply_words
        return range(config.min_words, min(config.max_words or most, most) + 1)

    @torch.no_grad()
    def draft(
        self, prompts: Sequence[Prompt], config: DecodingConfig, forced: Latent | None, seed: int
    ) -> list[list[Draft]]:
        """Replies to each post, spread over its `config.drafts` likeliest latents or all under a forced one."""
        posts = self.generator.encode([prompt.pieces for prompt in prompts])
        latents: list[Latent] | None = None
        log_probs = torch.zeros(len(prompts), 1)
        if forced:
            latents = [forced] * len(prompts)
        elif self.predictor is not None:
            latents, log_probs = self.predictor.likeliest(posts, config.drafts, self.lengths(config))

        each = -(-config.drafts // log_probs.shape[1])  # replies wanted of a latent
        strategy: Beam | Sample = Beam(1 if config.method == "greedy" else max(config.beam, each))
        if self.samples(config):
            each *= config.beam
            latents = latents and [latent for latent in latents for _ in range(each)]
            log_probs = log_probs.repeat_interleave(each, dim=1)
            noise = _noise(prompts, log_probs.shape[1], seed).to(self.generator.device)
            strategy = Sample(config.temperature, noise, config.top_k, config.top_p)

        per_post, latent_log_probs = log_probs.shape[1], log_probs.flatten().tolist()
        drafts: list[list[Draft]] = [[] for _ in prompts]
        for request, hypotheses in enumerate(self.write(posts, per_post, latents, strategy, config)):
            post, latent = request // per_post, latents[request] if latents else None
            for hypothesis in hypotheses:
                draft = self.read(hypothesis, prompts[post].rare, latent, latent_log_probs[request])
                if self._permitted(draft.reply, config):
                    drafts[post].append(draft)
        return drafts

    def samples(self, config: DecodingConfig) -> bool:
        """Without latents to tell them apart, the drafts of `mbr` are samples."""
        return config.method == "sample" or (config.method == "mbr" and self.predictor is None)

    def write(
        self,
        posts: Posts,
        per_post: int,
        latents: Sequence[Latent] | None,
        strategy: Beam | Sample,
        config: DecodingConfig | None = None,
    ) -> list[list[Hypothesis]]:
        """The hypotheses of `per_post` requests for each post."""
        config = config or self.blueprint.config.decoding
        slots = [len(set(post).intersection(SLOTS)) for post in posts.pieces for _ in range(per_post)]
        most_words = [self.lengths(config).stop - 1] * len(slots)
        if latents and self.generator.ends_with_pattern:
            most_words = list(map(len, latents))
        banned = bans_of(tuple(config.banned), self.language, self.blueprint.vocabulary).spellings
        restrictions = Restrictions(self.rules, config, most_words, slots, banned)
        with torch.no_grad():
            return search(self.generator.writer(posts, per_post, latents), restrictions, strategy)

    def read(
        self, hypothesis: Hypothesis, rare: Sequence[str], latent: Latent | None, latent_log_prob: float = 0.0
    ) -> Draft:
        text = self.language.tidy(self.blueprint.vocabulary.decode(hypothesis.pieces, rare))
        words, tags = self.language.tag(text)
        reply = Reply(text, bare_words(words), tags if all(tags) else None)
        if self.form == "sentence" and latent:
            return Draft(reply, hypothesis.log_prob, None, latent_log_prob, "".join(latent))
        return Draft(reply, hypothesis.log_prob, latent, latent_log_prob)

    def _permitted(self, reply: Reply, config: DecodingConfig) -> bool:
        """The search works on pieces, and the finished text may fall into other words."""
        bans = bans_of(tuple(config.banned), self.language, self.blueprint.vocabulary)
        fits = config.min_words <= len(reply.words) <= (config.max_words or len(reply.words))
        return fits and not bans.found_in(reply.text)


def _noise(prompts: Sequence[Prompt], count: int, seed: int) -> Tensor:
    """Random numbers that depend on the seed and the post, and not on what else is in the batch."""
    keys = (hashlib.sha256(repr((seed, prompt.pieces)).encode()).digest() for prompt in prompts)
    streams = (np.random.default_rng(int.from_bytes(key)) for key in keys)
    return torch.from_numpy(np.concatenate([stream.random((count, _NOISE_STEPS), np.float32) for stream in streams]))
