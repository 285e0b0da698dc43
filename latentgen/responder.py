"""A trained model: load, save, generate."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from latentgen import storage
from latentgen.candidate import Candidate
from latentgen.card import model_card
from latentgen.config import DecodingConfig, configure, flatten
from latentgen.corpus.bags import Bag
from latentgen.corpus.tagged import turns_of
from latentgen.decoding.ranking import Draft, rank
from latentgen.decoding.rules import Rules
from latentgen.decoding.search import Beam, Hypothesis, Sample, search
from latentgen.errors import UserError
from latentgen.files.atomic import write_atomically
from latentgen.latents import PREDICTORS
from latentgen.models.generator import Generator, Posts
from latentgen.models.guide import Pattern
from latentgen.models.hardware import choose_device
from latentgen.text.language import bare_words
from latentgen.text.languages import get_language

MOST_CANDIDATES = 100
_DRAFTS_PER_CANDIDATE = 3
_LANES_IN_BATCH = {"cpu": 768}
_LANES_IN_GPU_BATCH = 16_384
_LONGEST_PIECE = 16  # characters; bounds how much of a very long post is worth tagging


class Prompt(NamedTuple):
    pieces: list[int]
    rare: list[str]
    words: set[str]


class Responder(nn.Module):
    """Answers a post with several replies, each following a pattern."""

    def __init__(self, blueprint: storage.Blueprint) -> None:
        super().__init__()
        self.blueprint, config = blueprint, blueprint.config
        self.language = get_language(config.language, config.tagger)
        self.stage = storage.UNTRAINED  # the last stage that changed the weights
        guided = config.latent != "none"
        self.generator = Generator(config.generator, blueprint.vocabulary, blueprint.tags if guided else None)
        width = self.generator.embedding.embedding_dim
        self.predictor = PREDICTORS[config.latent](blueprint.candidates, width) if guided else None
        self.rules = Rules(blueprint.vocabulary, guided)

    @classmethod
    def from_pretrained(cls, model: str | Path, device: str | None = None) -> Self:
        """Open a model folder or a Hugging Face Hub id, on a GPU if there is one."""
        responder = cls.load(storage.find_model(model))
        if responder.stage == storage.UNTRAINED:
            raise UserError(f"{model} has not been trained yet. Run the same `latentgen train` command to go on.")
        return responder.to(choose_device(device))

    @classmethod
    def load(cls, folder: Path) -> Self:
        blueprint = storage.Blueprint.load(folder)
        weights, stage = storage.read_tensors(folder / storage.WEIGHTS)
        # Building draws random weights, which must not disturb the caller's random numbers.
        with storage.reading(folder), torch.random.fork_rng(devices=[]):
            responder = cls(blueprint)
            responder.load_state_dict(weights)
        responder.stage = stage
        return responder.eval()

    def save_pretrained(self, folder: str | Path) -> None:
        """Write the model alone, without the files of its run."""
        self.blueprint.save(Path(folder))
        self.save_weights(Path(folder), self.state_dict())

    def save_weights(self, folder: Path, weights: Mapping[str, Tensor]) -> None:
        card = model_card(self.blueprint, self.stage, sum(tensor.numel() for tensor in weights.values()))
        write_atomically(folder / storage.CARD, card.encode())
        storage.write_tensors(folder / storage.WEIGHTS, weights, self.stage)

    def generate(
        self,
        post: str,
        n: int = 1,
        *,
        context: Sequence[str] = (),
        pattern: str | Pattern | None = None,
        like: str | None = None,
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> list[Candidate]:
        """`n` different replies, best first.

        `context` holds earlier turns, oldest first. `pattern` gives the tags to follow, and `like` a reply to take them
        from. `settings` overrides decoding settings, as in `{"beam": 4}`.
        """
        if not isinstance(post, str):
            raise UserError("`generate` answers one post, given as text. For several, use `generate_many`.")
        bag = Bag(post, context=(context,) if isinstance(context, str) else tuple(context))
        return next(self.generate_many([bag], n, pattern=pattern, like=like, seed=seed, settings=settings))

    def generate_many(
        self,
        posts: Sequence[str | Bag],
        n: int = 1,
        *,
        pattern: str | Pattern | None = None,
        like: str | None = None,
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> Iterator[list[Candidate]]:
        """What `generate` gives for each post, in order, computed in batches."""
        if not 1 <= n <= MOST_CANDIDATES:
            raise UserError(f"The number of replies must be from 1 to {MOST_CANDIDATES}, not {n}.")
        config = self._decoding(settings or {})
        forced = self._requested_pattern(pattern, like)
        lanes = _LANES_IN_BATCH.get(self.generator.device.type, _LANES_IN_GPU_BATCH)
        size = max(1, lanes // (_draft_count(config, n) * config.beam))
        bags = [Bag(post) if isinstance(post, str) else post for post in ([posts] if isinstance(posts, str) else posts)]
        return (
            candidates
            for start in range(0, len(bags), size)
            for candidates in self._answer(bags[start : start + size], n, forced, seed, config)
        )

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

    @torch.no_grad()
    def _answer(
        self, bags: Sequence[Bag], n: int, forced: Pattern | None, seed: int, config: DecodingConfig
    ) -> Iterator[list[Candidate]]:
        prompts = [self._prompt(bag) for bag in bags]
        for prompt, drafts in zip(prompts, self._draft(prompts, n, forced, seed, config), strict=True):
            if len({draft.text for draft in drafts}) < n:  # a confident model samples the same few again and again
                drafts += self._draft([prompt], n, forced, seed, config, widen=True)[0]
            yield rank(drafts, prompt.words, self.blueprint.vocabulary.words, n, config)

    def _draft(
        self,
        prompts: list[Prompt],
        n: int,
        forced: Pattern | None,
        seed: int,
        config: DecodingConfig,
        widen: bool = False,
    ) -> list[list[Draft]]:
        posts, count = self.generator.encode([prompt.pieces for prompt in prompts]), _draft_count(config, n)
        patterns: list[Pattern] | None = None
        log_probs = torch.zeros(len(prompts), 1 if widen or forced else count)
        if forced:
            patterns = [forced] * len(prompts)
        elif self.predictor is not None:
            patterns, log_probs = self.predictor.likeliest(posts, count)
        per_post = log_probs.shape[1]
        strategy: Beam | Sample = Beam(max(config.beam, -(-count // per_post)) * (2 if widen else 1))
        if patterns is None and not widen:
            strategy = Sample(config.temperature, _noise(prompts, count, seed).to(self.generator.device))

        requests = zip(
            self.write(posts, per_post, patterns, strategy, config),
            patterns or [None] * log_probs.numel(),
            log_probs.flatten().tolist(),
            strict=True,
        )
        return [
            [
                self._read(hypothesis, prompt, pattern, log_prob)
                for hypotheses, pattern, log_prob in islice(requests, per_post)
                for hypothesis in hypotheses
            ]
            for prompt in prompts
        ]

    def text_of(self, hypothesis: Hypothesis, rare: Sequence[str]) -> str:
        return self.language.tidy(self.blueprint.vocabulary.decode(hypothesis.pieces, rare))

    def _read(self, hypothesis: Hypothesis, prompt: Prompt, pattern: Pattern | None, pattern_log_prob: float) -> Draft:
        text = self.text_of(hypothesis, prompt.rare)
        words, tags = self.language.tag(text)
        return Draft(
            text, bare_words(words), tags if all(tags) else None, hypothesis.log_prob, pattern, pattern_log_prob
        )

    def _prompt(self, bag: Bag) -> Prompt:
        limit = self.blueprint.config.generator.max_post_pieces
        texts = turns_of(bag)[:limit] if self.blueprint.config.reads_context else [bag.post]
        turns = [self.language.tag(self.language.tidy(text[: limit * _LONGEST_PIECE])).words for text in texts]
        pieces, rare = self.blueprint.vocabulary.encode_post(turns, limit)
        return Prompt(pieces, rare, {word for words in turns for word in bare_words(words)})

    def _decoding(self, settings: Mapping[str, Any]) -> DecodingConfig:
        named = {name.removeprefix("decoding."): value for name, value in flatten(settings).items()}
        return configure(self.blueprint.config.decoding, named)

    def _requested_pattern(self, pattern: str | Pattern | None, like: str | None) -> Pattern | None:
        if pattern is None and like is None:
            return None
        if pattern is not None and like is not None:
            raise UserError("Give a pattern or an example reply to follow, not both.")
        if self.predictor is None:
            raise UserError("This model was trained with --latent none, so it cannot follow a pattern.")
        tags = pattern.split() if isinstance(pattern, str) else list(pattern or ())
        if unknown := [tag for tag in tags if tag not in self.blueprint.tags]:
            raise UserError(f"This model has no tag '{unknown[0]}'. Its tags are:\n{' '.join(self.blueprint.tags)}")
        if like is not None:
            tags = self.language.tag(self.language.tidy(like)).tags
            if not all(tags):
                raise UserError("This model has no tagger, so write the example as word/TAG word/TAG.")
        limit = self.blueprint.config.generator.max_reply_words
        if not 1 <= len(tags) <= limit:
            raise UserError(f"A pattern must have from 1 to {limit} words, not {len(tags)}.")
        return tags


def _draft_count(config: DecodingConfig, n: int) -> int:
    return max(config.drafts, _DRAFTS_PER_CANDIDATE * n)


def _noise(prompts: Sequence[Prompt], count: int, seed: int) -> Tensor:
    """Random numbers that depend on the seed and the post, and not on what else is in the batch."""
    keys = (hashlib.sha256(repr((seed, prompt.pieces)).encode()).digest() for prompt in prompts)
    streams = (np.random.default_rng(int.from_bytes(key)) for key in keys)
    return torch.from_numpy(np.concatenate([stream.random((count, 128), np.float32) for stream in streams]))
