"""The generator and the predictor together, and how they turn posts into drafts."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from latentgen.candidate import FREE, Latent
from latentgen.config import DecodingConfig
from latentgen.corpus.bags import Bag
from latentgen.corpus.tagged import turns_of
from latentgen.corpus.turns import legible
from latentgen.decoding.bans import bans_of
from latentgen.decoding.ranking import Draft, Reply
from latentgen.decoding.rules import Restrictions, Rules
from latentgen.decoding.search import Beam, Hypothesis, Sample, search
from latentgen.errors import UserError
from latentgen.latents import PREDICTORS, form_of
from latentgen.latents.predictor import Proposals
from latentgen.models.backbone import Backbone
from latentgen.models.generator import Generator, Pieces, Posts
from latentgen.models.guided import GuidedGenerator
from latentgen.models.packing import owners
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


class _Written(NamedTuple):
    hypothesis: Hypothesis
    latent: Latent | None
    latent_log_prob: float
    behind: float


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
        self.rules = Rules(vocabulary)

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

    def check_limits(self, config: DecodingConfig) -> None:
        if not self.lengths(config):
            most = self.blueprint.config.generator.max_reply_words
            raise UserError(f"min_words is {config.min_words}, but this model writes at most {most} words.")

    @torch.no_grad()
    def draft(
        self, prompts: Sequence[Prompt], config: DecodingConfig, forced: Latent | None, seed: int
    ) -> list[list[Draft]]:
        """Replies to each post, spread over its `config.drafts` likeliest latents or all under a forced one."""
        posts = self.generator.encode([prompt.pieces for prompt in prompts])
        sketched = self._sketched(config, forced)
        proposals = self._propose(posts, config.drafts - sketched, config, forced)
        each = -(-(config.drafts - sketched) // proposals.log_probs.shape[1])  # replies wanted of a latent
        if self._samples_words(config):
            attempts = self._sample(posts, proposals, each * config.beam, config, seed)
        else:
            attempts = self._attempt(
                posts, proposals, Beam(1 if config.method == "greedy" else max(config.beam, each)), config
            )
        if sketched:
            # The predictor has no view of a sketch's pattern, so it counts as much as the last one proposed.
            free = Proposals([FREE] * len(prompts), proposals.log_probs[:, -1:])
            sketches = self._sample(posts, free, sketched * config.beam, config, seed)
            attempts = self._rescore(posts, list(map(list.__add__, attempts, sketches)))

        drafts = (
            [
                self.read(hypothesis, prompt.rare, latent)._replace(latent_log_prob=log_prob, behind=behind)
                for hypothesis, latent, log_prob, behind in group
            ]
            for prompt, group in zip(prompts, attempts, strict=True)
        )
        return [[draft for draft in group if self._permitted(draft.reply, config)] for group in drafts]

    def samples(self, config: DecodingConfig, forced: Latent | None) -> bool:
        return self._samples_words(config) or self._sketched(config, forced) > 0

    def _samples_words(self, config: DecodingConfig) -> bool:
        """Without latents to tell them apart, the drafts of `mbr` are samples."""
        return config.method == "sample" or (config.method == "mbr" and self.predictor is None)

    def _sketched(self, config: DecodingConfig, forced: Latent | None) -> int:
        """How many of the latents give way to sketches: replies written freely, which bring a pattern of their own."""
        able = config.method == "mbr" and self.blueprint.config.generator.unguided and not forced
        return int(config.sketches * config.drafts) if able else 0

    def _propose(self, posts: Posts, count: int, config: DecodingConfig, forced: Latent | None) -> Proposals:
        if forced or self.predictor is None:
            return Proposals([forced] * len(posts.pieces) if forced else [], torch.zeros(len(posts.pieces), 1))
        return self.predictor.likeliest(posts, count, self.lengths(config))

    def _sample(
        self, posts: Posts, proposals: Proposals, each: int, config: DecodingConfig, seed: int
    ) -> list[list[_Written]]:
        """`each` rounds over a post's latents, so that its first samples are under different ones."""
        count, log_probs = proposals.log_probs.shape[1], proposals.log_probs.repeat(1, each)
        starts = range(0, len(proposals.latents), count)
        latents = [latent for start in starts for latent in proposals.latents[start : start + count] * each]
        noise = _noise(posts.pieces, log_probs.shape[1], seed).to(self.generator.device)
        strategy = Sample(config.temperature, noise, config.top_k, config.top_p)
        return self._attempt(posts, Proposals(latents, log_probs), strategy, config)

    def _attempt(
        self, posts: Posts, proposals: Proposals, strategy: Beam | Sample, config: DecodingConfig
    ) -> list[list[_Written]]:
        latents, per_post, log_probs = proposals.latents, proposals.log_probs.shape[1], proposals.log_probs.tolist()
        attempts: list[list[_Written]] = [[] for _ in posts.pieces]
        for request, hypotheses in enumerate(self.write(posts, per_post, latents or None, strategy, config)):
            post, place = divmod(request, per_post)
            latent = latents[request] if latents else None
            attempts[post] += [
                _Written(each, latent, log_probs[post][place], hypotheses[0].log_prob - each.log_prob)
                for each in hypotheses
            ]
        return attempts

    def _rescore(self, posts: Posts, attempts: list[list[_Written]]) -> list[list[_Written]]:
        """Give each reply its probability without a pattern. Under one that suits no reply, nonsense can be likely."""
        replies = [[written.hypothesis.pieces for written in group] for group in attempts]
        sizes = [len(reply) + 1 for group in replies for reply in group]
        if not sizes:
            return attempts
        by_piece = self.generator(posts.pieces, replies, [FREE] * len(sizes))
        totals = iter(by_piece.new_zeros(len(sizes)).index_add(0, owners(sizes, by_piece.device), by_piece).tolist())
        return [
            [written._replace(hypothesis=Hypothesis(written.hypothesis.pieces, next(totals))) for written in group]
            for group in attempts
        ]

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
        lengths = [free := self.lengths(config)] * len(slots)
        if latents and self.generator.ends_with_pattern:
            lengths = [range(len(pattern), len(pattern) + 1) if pattern else free for pattern in latents]
        banned = bans_of(tuple(config.banned), self.language, self.blueprint.vocabulary).spellings
        restrictions = Restrictions(self.rules, config, lengths, slots, banned)
        with torch.no_grad():
            return search(self.generator.writer(posts, per_post, latents), restrictions, strategy)

    def read(self, hypothesis: Hypothesis, rare: Sequence[str], latent: Latent | None) -> Draft:
        text = self.language.tidy(self.blueprint.vocabulary.decode(hypothesis.pieces, rare))
        words, tags = self.language.tag(text)
        reply = Reply(text, bare_words(words), tags if all(tags) else None)
        if self.form == "sentence" and latent:
            return Draft(reply, hypothesis.log_prob, None, 0.0, "".join(latent))
        return Draft(reply, hypothesis.log_prob, latent, 0.0, sketch=latent == FREE)

    def _permitted(self, reply: Reply, config: DecodingConfig) -> bool:
        """The search works on pieces, and the finished text may fall into other words."""
        bans = bans_of(tuple(config.banned), self.language, self.blueprint.vocabulary)
        fits = config.min_words <= len(reply.words) <= (config.max_words or len(reply.words))
        return fits and not bans.found_in(reply.text)


def _noise(posts: Sequence[Pieces], count: int, seed: int) -> Tensor:
    """Random numbers that depend on the seed and the post, and not on what else is in the batch."""
    keys = (hashlib.sha256(repr((seed, post)).encode()).digest() for post in posts)
    streams = (np.random.default_rng(int.from_bytes(key)) for key in keys)
    return torch.from_numpy(np.concatenate([stream.random((count, _NOISE_STEPS), np.float32) for stream in streams]))
