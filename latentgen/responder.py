"""A trained model: load, save, generate."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from latentgen import storage
from latentgen.candidate import Candidate
from latentgen.card import model_card
from latentgen.config import DecodingConfig, configure, flatten
from latentgen.corpus.bags import Bag
from latentgen.decoding.ranking import rank
from latentgen.errors import UserError
from latentgen.files.atomic import write_atomically
from latentgen.files.text import local_path
from latentgen.model import Model
from latentgen.models.guide import Pattern
from latentgen.models.hardware import choose_device

logger = logging.getLogger(__name__)

MOST_CANDIDATES = 100
_DRAFTS_PER_CANDIDATE = 3
_LANES_ON_CPU, _LANES_ON_GPU = 768, 16_384  # replies being written at once


class Responder(Model):
    """Answers a post with several replies, each following a pattern."""

    stage = storage.UNTRAINED  # the last stage that changed the weights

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
        """Write the model alone, without the files of its run, to a new or empty folder."""
        folder = local_path(folder)
        if storage.holds_files(folder):
            raise UserError(f"{folder} already holds files, which saving might overwrite. Give a new or empty folder.")
        self.save(folder)

    def save(self, folder: Path) -> None:
        self.blueprint.save(folder)
        self.save_weights(folder, self.state_dict())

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
        config = self._decoding(settings or {}, n)
        forced = self._requested_pattern(pattern, like)
        lanes = _LANES_ON_CPU if self.generator.device.type == "cpu" else _LANES_ON_GPU
        size = max(1, lanes // (config.drafts * config.beam))
        bags = [Bag(post) if isinstance(post, str) else post for post in ([posts] if isinstance(posts, str) else posts)]
        if not self.blueprint.config.reads_context and any(bag.context for bag in bags):
            logger.warning("The context is not used, because this model's training data had none.")
        if self.predictor is not None and self.stage == "generator" and not forced:
            logger.warning("This model has not had the predictor stage, so it tries the same patterns for every post.")
        return (
            candidates
            for start in range(0, len(bags), size)
            for candidates in self._answer(bags[start : start + size], n, forced, seed, config)
        )

    def _answer(
        self, bags: Sequence[Bag], n: int, forced: Pattern | None, seed: int, config: DecodingConfig
    ) -> Iterator[list[Candidate]]:
        prompts = [self.prompt(bag) for bag in bags]
        for prompt, drafts in zip(prompts, self.draft(prompts, config, forced, seed), strict=True):
            if len({draft.reply.text for draft in drafts}) < n:  # a confident model samples only a few
                wider = config.model_copy(update={"drafts": 2 * config.drafts, "beam": 2 * config.beam})
                drafts += self.draft([prompt], wider, forced, seed=None)[0]
            yield rank(drafts, prompt.words, self.blueprint.lexicon, n, config)

    def _decoding(self, settings: Mapping[str, Any], n: int) -> DecodingConfig:
        named = {name.removeprefix("decoding."): value for name, value in flatten(settings).items()}
        config = configure(self.blueprint.config.decoding, named)
        return configure(config, {"drafts": max(config.drafts, _DRAFTS_PER_CANDIDATE * n)})

    def _requested_pattern(self, pattern: str | Pattern | None, like: str | None) -> Pattern | None:
        if pattern is None and like is None:
            return None
        if pattern is not None and like is not None:
            raise UserError("Give a pattern or an example reply to follow, not both.")
        if self.predictor is None:
            raise UserError("This model was trained with --latent none, so it cannot follow a pattern.")
        tags = pattern.split() if isinstance(pattern, str) else list(pattern or ())
        if like is not None:
            tags = self.language.tag(self.language.tidy(like)).tags
            if not all(tags):
                raise UserError("This model has no tagger, so write the example as word/TAG word/TAG.")
        limit = self.blueprint.config.generator.max_reply_words
        if not 1 <= len(tags) <= limit:
            raise UserError(f"A pattern must have from 1 to {limit} words, not {len(tags)}.")
        if unknown := [tag for tag in tags if tag not in self.blueprint.tags]:
            asked = f"'{unknown[0]}'" + ("" if like is None else f", which the example has ({' '.join(tags)})")
            raise UserError(f"This model has no tag {asked}. Its tags are:\n{' '.join(self.blueprint.tags)}")
        return tags
