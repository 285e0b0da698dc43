"""The generator and the predictor together, and how they turn posts into drafts."""

import hashlib
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from latentgen.candidate import FREE, Latent
from latentgen.config import DecodingConfig
from latentgen.corpus.bags import Bag
from latentgen.decoding.bans import bans_of
from latentgen.decoding.finishing import exact_text, whole_sentences
from latentgen.decoding.ranking import Draft, Reply
from latentgen.decoding.rules import Restrictions, Rules
from latentgen.decoding.search import Hypothesis, search
from latentgen.decoding.strategies import NOISE, Beam, Sample
from latentgen.errors import UserError
from latentgen.latents import PREDICTORS, form_of
from latentgen.latents.predictor import Proposals
from latentgen.models.backbone import Backbone
from latentgen.models.generator import Generator, Pieces, Posts
from latentgen.models.guided import GuidedGenerator
from latentgen.models.packing import owners
from latentgen.prompts import Prompt, make_prompt
from latentgen.storage import Blueprint
from latentgen.text.backbone_vocabulary import BackboneVocabulary
from latentgen.text.language import bare_words
from latentgen.text.spans import MASK
from latentgen.text.vocabulary import SLOTS, Slots, Vocabulary

_SLOTS = frozenset(SLOTS)
_SPARE_SAMPLES = 0.2  # as some come out the same


class _Written(NamedTuple):
    hypothesis: Hypothesis
    latent: Latent | None
    latent_log_prob: float
    behind: float


_Attempts = list[list[_Written]]  # for each post


class Model(nn.Module):
    generator: Generator

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint, config, vocabulary = blueprint, blueprint.config, blueprint.vocabulary
        self.language, self.form = blueprint.language, form_of(config.latent)
        if isinstance(vocabulary, BackboneVocabulary):
            self.generator = Backbone(config.backbone or {}, vocabulary, self.form)
        else:
            self.generator = GuidedGenerator(config.generator, vocabulary, self.form, blueprint.tags)
        kind = PREDICTORS.get(config.latent)
        self.predictor = kind(blueprint.candidates, self.generator.width, blueprint.tags) if kind else None
        self.rules = Rules(vocabulary, blueprint.lexicon.spans or ())

    def prompt(self, bag: Bag, seed: int = 0) -> Prompt:
        return make_prompt(bag, self.blueprint, seed)

    @property
    def most_words(self) -> int:
        assert self.blueprint.config.generator.max_reply_words
        return self.blueprint.config.generator.max_reply_words

    def lengths(self, config: DecodingConfig) -> range:
        """The numbers of words that a reply may have."""
        return range(config.min_words, min(config.max_words or self.most_words, self.most_words) + 1)

    def _search_lengths(self, config: DecodingConfig) -> range:
        """A free reply may run past the limit, so that one that ends there can be told from one that is cut."""
        lengths = self.lengths(config)
        # A pretrained tokeniser's count takes each part of a link or a number for a word.
        return range(lengths.start, lengths.stop + 1 + self.rules.counts_at_start * lengths.stop // 2)

    def check_limits(self, config: DecodingConfig) -> None:
        if not self.lengths(config):
            raise UserError(f"min_words is {config.min_words}, but this model writes at most {self.most_words} words.")

    @torch.inference_mode()
    def draft(self, prompts: Sequence[Prompt], config: DecodingConfig, forced: Latent | None) -> list[list[Draft]]:
        """Replies to each post, spread over its `config.drafts` likeliest latents or all under a forced one."""
        posts = self.generator.encode([prompt.pieces for prompt in prompts])
        sketched = self._sketched(config, forced)
        proposals = self._propose(posts, config.drafts - sketched, config, forced)
        latents = proposals.log_probs.shape[1]
        each = -(-(config.drafts - sketched) // latents)  # replies wanted of a latent
        if config.method == "sample":
            count = config.drafts + (int(_SPARE_SAMPLES * config.drafts) if each > 1 else 0)
            attempts = self._sample(prompts, posts, proposals, [count] * len(prompts), config)
        elif self._samples_words(config):
            attempts = self._sample(prompts, posts, proposals, [each * config.beam] * len(prompts), config)
        else:
            beam = Beam(1 if config.method == "greedy" else max(config.beam, each))
            attempts = self._attempt(posts, proposals, [latents] * len(prompts), beam, config)
        if sketched:
            # The predictor has no view of a sketch's pattern, so it counts as much as the last one proposed.
            free = Proposals([FREE] * len(prompts), proposals.log_probs[:, -1:])
            sketches = self._sample(prompts, posts, free, [sketched * config.beam] * len(prompts), config)
            attempts = self._rescore(posts, list(map(list.__add__, attempts, sketches)))
        return self._read_all(prompts, attempts, config)

    @torch.inference_mode()
    def sample_again(
        self, prompts: Sequence[Prompt], counts: Sequence[int], config: DecodingConfig, forced: Latent | None, turn: int
    ) -> list[list[Draft]]:
        """That many more samples for each post. Each `turn` has other random numbers."""
        posts = self.generator.encode([prompt.pieces for prompt in prompts])
        proposals = self._propose(posts, config.drafts, config, forced)
        return self._read_all(prompts, self._sample(prompts, posts, proposals, counts, config, turn), config)

    @torch.inference_mode()
    def search_wider(
        self, prompts: Sequence[Prompt], config: DecodingConfig, forced: Latent | None
    ) -> list[list[Draft]]:
        """For when a confident model samples only a few, or the limits leave few."""
        posts, wanted = self.generator.encode([prompt.pieces for prompt in prompts]), 2 * config.drafts + 4
        proposals = self._propose(posts, wanted, config, forced)
        latents = proposals.log_probs.shape[1]
        beam = Beam(max(2 * config.beam, -(-wanted // latents)))
        attempts = self._attempt(posts, proposals, [latents] * len(prompts), beam, config)
        if self._sketched(config, forced):  # as the drafts that these join were
            attempts = self._rescore(posts, attempts)
        return self._read_all(prompts, attempts, config)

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
        self,
        prompts: Sequence[Prompt],
        posts: Posts,
        proposals: Proposals,
        counts: Sequence[int],
        config: DecodingConfig,
        turn: int = 0,
    ) -> _Attempts:
        noise = _noise(prompts, counts, turn).to(self.generator.device)
        strategy = Sample(config.temperature, noise, config.top_k, config.top_p)
        return self._attempt(posts, proposals, counts, strategy, config)

    def _attempt(
        self, posts: Posts, proposals: Proposals, counts: Sequence[int], strategy: Beam | Sample, config: DecodingConfig
    ) -> _Attempts:
        """A post's requests go round its latents, so that its first replies are under different ones."""
        per_post, log_probs = proposals.log_probs.shape[1], proposals.log_probs.flatten().tolist()
        places = [post * per_post + i % per_post for post, count in enumerate(counts) for i in range(count)]
        latents = [proposals.latents[place] for place in places] if proposals.latents else None
        attempts: _Attempts = [[] for _ in counts]
        for place, hypotheses in zip(places, self.write(posts, counts, latents, strategy, config), strict=True):
            latent = proposals.latents[place] if latents else None
            attempts[place // per_post] += [
                _Written(each, latent, log_probs[place], hypotheses[0].log_prob - each.log_prob) for each in hypotheses
            ]
        return attempts

    def _rescore(self, posts: Posts, attempts: _Attempts) -> _Attempts:
        """Give each reply its probability without a pattern. Under one that suits no reply, nonsense can be likely."""
        replies = [list(dict.fromkeys(written.hypothesis.pieces for written in group)) for group in attempts]
        sizes = [len(reply) + 1 for group in replies for reply in group]
        if not sizes:
            return attempts
        by_piece = self.generator(posts.pieces, replies, [FREE] * len(sizes))
        totals = iter(by_piece.new_zeros(len(sizes)).index_add(0, owners(sizes, by_piece.device), by_piece).tolist())
        rescored = ({reply: Hypothesis(reply, next(totals)) for reply in group} for group in replies)
        return [
            [_Written(new[written.hypothesis.pieces], *written[1:]) for written in group]
            for group, new in zip(attempts, rescored, strict=True)
        ]

    def write(
        self,
        posts: Posts,
        counts: int | Sequence[int],
        latents: Sequence[Latent] | None,
        strategy: Beam | Sample,
        config: DecodingConfig | None = None,
    ) -> list[list[Hypothesis]]:
        """The hypotheses of that many requests for each post."""
        config = config or self.blueprint.config.decoding
        counts = [counts] * len(posts.pieces) if isinstance(counts, int) else counts
        slots = np.repeat([len(_SLOTS.intersection(post)) for post in posts.pieces], counts).tolist()
        lengths = [free := self._search_lengths(config)] * len(slots)
        if latents and self.generator.ends_with_pattern:
            lengths = [range(len(pattern), len(pattern) + 1) if pattern else free for pattern in latents]
        banned = bans_of(tuple(config.banned), self.language, self.blueprint.vocabulary).spellings
        restrictions = Restrictions(self.rules, config, lengths, slots, banned, self.generator.most_pieces)
        with torch.inference_mode():
            return search(self.generator.writer(posts, counts, latents), restrictions, strategy)

    def read(self, pieces: Pieces, slots: Slots, tag: bool = True) -> Reply:
        """The text, with its words, and perhaps its tags, found afresh as the measures find them."""
        return self._reply(self.language.tidy(self.blueprint.vocabulary.decode(pieces, slots)), tag)

    def _reply(self, text: str, tag: bool) -> Reply:
        words, tags = self.language.tag(text) if tag else (self.language.split(text), [""])
        return Reply(text, bare_words(words), tags if all(tags) else None)

    def _skim(self, pieces: Pieces, slots: Slots) -> Reply:
        """The text with the words that the model meant, which takes no tagger."""
        if not isinstance(vocabulary := self.blueprint.vocabulary, Vocabulary):
            return self.read(pieces, slots, tag=False)
        words = vocabulary.decode_words(pieces, slots)
        return Reply(self.language.tidy("".join(words)), words, None)

    def as_draft(
        self, reply: Reply, log_prob: float, latent: Latent | None, latent_log_prob: float = 0.0, behind: float = 0.0
    ) -> Draft:
        if self.form == "sentence" and latent:
            return Draft(reply, log_prob, None, latent_log_prob, MASK.sub("…", "".join(latent)), False, behind)
        return Draft(reply, log_prob, latent, latent_log_prob, None, latent == FREE, behind)

    def _read_all(self, prompts: Sequence[Prompt], attempts: _Attempts, config: DecodingConfig) -> list[list[Draft]]:
        """The drafts that can be shown."""
        most, searched = self.lengths(config)[-1], self._search_lengths(config)[-1]
        drafts: list[list[Draft]] = []
        for prompt, group in zip(prompts, attempts, strict=True):
            finish = cache(partial(self._finish, prompt, config))
            drafts.append([])
            for (pieces, log_prob), latent, latent_log_prob, behind in group:
                guided = bool(latent) and self.generator.ends_with_pattern
                cut = len(pieces) > most and self.rules.count_words(pieces) >= (most + 1 if guided else searched)
                if finished := finish(pieces, cut):
                    reply, share = finished
                    latent = latent[: len(reply.words)] if latent and guided and share < 1 else latent
                    drafts[-1].append(self.as_draft(reply, share * log_prob, latent, latent_log_prob, behind))
        return drafts

    def _finish(self, prompt: Prompt, config: DecodingConfig, pieces: Pieces, cut: bool) -> tuple[Reply, float] | None:
        """The reply, and the share of the pieces' words that it keeps. None if it breaks a limit or a rule.

        The search works on pieces, and the finished text may fall into other words, so limits are checked again.
        """
        counts_words = config.method == "mbr" or config.min_words > 1 or config.max_words is not None
        reply = (self.read if counts_words else self._skim)(pieces, prompt.slots)
        written, learned = len(reply.words), self.blueprint.lexicon.spans
        if cut or written > (config.max_words or written):
            reply = self._reply(whole_sentences(reply.text, self.lengths(config)[-1], self.language), counts_words)
        text = reply.text if learned is None else exact_text(reply.text, learned, prompt.spans, prompt.details)
        bans = bans_of(tuple(config.banned), self.language, self.blueprint.vocabulary)
        if not text or len(reply.words) < config.min_words or bans.found_in(text):
            return None
        return reply._replace(text=text), len(reply.words) / written


def _noise(prompts: Sequence[Prompt], counts: Sequence[int], turn: int) -> Tensor:
    """Random numbers that depend on the seed and the post, and not on what else is in the batch."""
    keys = (hashlib.sha256(repr((prompt.seed, turn, prompt.pieces)).encode()).digest() for prompt in prompts)
    streams = (np.random.default_rng(int.from_bytes(key)) for key in keys)
    numbers = [stream.random((count, NOISE), np.float32) for stream, count in zip(streams, counts, strict=True)]
    return torch.from_numpy(np.concatenate(numbers))
