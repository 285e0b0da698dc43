"""A trained model: load, save, generate."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from latentgen import storage
from latentgen.candidate import Candidate, Latent
from latentgen.card import model_card
from latentgen.config import DecodingConfig, configure, flatten
from latentgen.corpus.bags import Bag
from latentgen.corpus.turns import legible
from latentgen.decoding.ranking import Draft, first_different, likelihood, rank
from latentgen.errors import UserError
from latentgen.files.atomic import write_atomically
from latentgen.files.shortages import explaining_shortages
from latentgen.files.text import local_path
from latentgen.files.versioned import building
from latentgen.model import Model
from latentgen.models.hardware import choose_device, in_batches, replies_that_fit
from latentgen.prompts import Prompt

logger = logging.getLogger(__name__)

MOST_CANDIDATES = 100
_DRAFTS_PER_CANDIDATE = 3
_LANES_ON_CPU, _LANES_ON_GPU = 768, 16_384  # replies being written at once
_SMALL_ON_CPU, _SMALL_ON_GPU = 5e6, 50e6  # weights
_FURTHER_SAMPLINGS = 3
_LEAST_LIGHTNESS = 0.08
_SAMPLING_SETTINGS = {"temperature", "top_k", "top_p"}


class Plan(NamedTuple):
    n: int
    forced: Latent | None
    config: DecodingConfig
    posts_at_once: int


class Responder(Model):
    """Answers a post with several replies, each following a latent."""

    stage = storage.UNTRAINED  # the last stage that changed the weights

    @classmethod
    def from_pretrained(cls, model: str | Path, device: str | None = None) -> Self:
        """Open a model folder or a Hugging Face Hub id, on a GPU if there is one."""
        responder = cls.load(storage.find_model(model))
        if responder.stage == storage.UNTRAINED:
            raise UserError(f"{model} has not been trained yet. Run the same `latentgen train` command to go on.")
        with explaining_shortages(model):
            return responder.to(choose_device(device))

    @classmethod
    def load(cls, folder: Path) -> Self:
        blueprint = storage.Blueprint.load(folder)
        weights, stage = storage.read_tensors(folder / storage.WEIGHTS)
        # Building draws random weights, which must not disturb the caller's random numbers.
        with building(folder), torch.random.fork_rng(devices=[]):
            responder = cls(blueprint)
        with storage.reading(folder):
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

    @property
    def lightness(self) -> float:
        """From 1 down: the share of a small model's workload that this one should be given."""
        return min(1.0, max(_LEAST_LIGHTNESS, (_SMALL_ON_CPU if self._on_cpu else _SMALL_ON_GPU) / self._weights))

    @cached_property
    def _weights(self) -> int:
        return sum(parameter.numel() for parameter in self.generator.parameters())

    @property
    def _on_cpu(self) -> bool:
        return self.generator.device.type == "cpu"

    def generate(
        self,
        post: str,
        n: int = 1,
        *,
        context: Sequence[str] = (),
        pattern: str | Latent | None = None,
        like: str | None = None,
        banned: Sequence[str] = (),
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> list[Candidate]:
        """`n` different replies, best first.

        `context` holds earlier turns, oldest first. `pattern` gives the tags to follow, and `like` a reply to take them
        from, or the sentence for a model of that latent. `banned` adds to the words that never appear.
        `settings` overrides decoding settings, as in `{"beam": 4}`.
        """
        if not isinstance(post, str):
            raise UserError("`generate` answers one post, given as text. For several, use `generate_many`.")
        bag = Bag(post, context=(context,) if isinstance(context, str) else tuple(context))
        return next(
            self.generate_many([bag], n, pattern=pattern, like=like, banned=banned, seed=seed, settings=settings)
        )

    def generate_many(
        self,
        posts: Sequence[str | Bag],
        n: int = 1,
        *,
        pattern: str | Latent | None = None,
        like: str | None = None,
        banned: Sequence[str] = (),
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> Iterator[list[Candidate]]:
        """What `generate` gives for each post, in order, computed in batches."""
        plan = self.plan(n, pattern=pattern, like=like, banned=banned, settings=settings)
        bags = [Bag(post) if isinstance(post, str) else post for post in ([posts] if isinstance(posts, str) else posts)]
        if not self.blueprint.config.reads_context and any(bag.context for bag in bags):
            logger.warning("The context is not used, because this model's training data had none.")

        def answer(some: Sequence[Bag]) -> list[list[Candidate]]:
            return self.answer([self.prompt(bag, seed) for bag in some], plan)

        return in_batches(answer, bags, plan.posts_at_once, self.generator.device)

    def plan(
        self,
        n: int = 1,
        *,
        pattern: str | Latent | None = None,
        like: str | None = None,
        banned: Sequence[str] = (),
        settings: Mapping[str, Any] | None = None,
    ) -> Plan:
        """Check a request. Posts whose plans are equal can be answered together."""
        if not 1 <= n <= MOST_CANDIDATES:
            raise UserError(f"The number of replies must be from 1 to {MOST_CANDIDATES}, not {n}.")
        named = {name.removeprefix("decoding."): value for name, value in flatten(settings or {}).items()}
        config = self._decoding(named, n, banned)
        forced = self._requested_latent(pattern, like, self.lengths(config))
        if not self.samples(config, forced) and (unused := sorted(_SAMPLING_SETTINGS.intersection(named))):
            logger.warning("%s has no effect without method=sample.", unused[0])
        if self.predictor is not None and self.stage == "generator" and not forced:
            logger.warning("This model has not had the predictor stage, so it tries the same latents for every post.")
        if config.method == "greedy" and (forced or self.predictor is None):
            n = 1  # there is no other greedy reply
        lanes = config.drafts * (config.beam if config.method in ("mbr", "beam") else 1)
        return Plan(n, forced, config, self._posts_at_once(lanes))

    def _posts_at_once(self, replies_to_each: int) -> int:
        most = round(_LANES_ON_CPU * self.lightness) if self._on_cpu else self._replies_on_gpu
        return max(1, most // replies_to_each)

    @cached_property
    def _replies_on_gpu(self) -> int:
        """Measured once, since only requests with equal plans are answered together."""
        config = self.blueprint.config.generator
        return replies_that_fit(
            self.generator.device,
            round(_LANES_ON_GPU * self.lightness),
            weights=self._weights,
            width=self.generator.width,
            vocabulary=len(self.blueprint.vocabulary),
            post_tokens=config.max_post_pieces,
            reply_tokens=self.most_words,
        )

    def answer(self, prompts: Sequence[Prompt], plan: Plan) -> list[list[Candidate]]:
        """One batch, of about `plan.posts_at_once` posts at most."""
        n, forced, config, _ = plan
        drafts = self.draft(prompts, config, forced)
        if config.method in ("greedy", "beam"):
            drafts = [sorted(group, key=likelihood, reverse=True) for group in drafts]
        self._make_up(prompts, drafts, n, forced, config)
        if config.method != "mbr":
            return [first_different(group, n) for group in drafts]
        return [
            rank(group, prompt.words, prompt.earlier_words, self.blueprint.lexicon, n, config)
            for prompt, group in zip(prompts, drafts, strict=True)
        ]

    def _make_up(
        self,
        prompts: Sequence[Prompt],
        drafts: list[list[Draft]],
        n: int,
        forced: Latent | None,
        config: DecodingConfig,
    ) -> None:
        """Add to the drafts of each post that has fewer than `n` different ones."""

        def lacking(posts: Iterable[int]) -> dict[int, int]:
            return {i: lack for i in posts if (lack := n - len({draft.reply.text for draft in drafts[i]})) > 0}

        short = lacking(range(len(prompts)))
        for turn in range(1, _FURTHER_SAMPLINGS + 1 if config.method == "sample" else 0):
            if short:
                counts = [min(2 * n, 2**turn * (lack + 1)) for lack in short.values()]
                more = self.sample_again([prompts[i] for i in short], counts, config, forced, turn)
                for i, group in zip(short, more, strict=True):
                    drafts[i] += group
                short = lacking(short)
        size = self._posts_at_once(4 * config.drafts * config.beam)
        for start in range(0, len(short), size):
            some = list(short)[start : start + size]
            for i, group in zip(some, self.search_wider([prompts[i] for i in some], config, forced), strict=True):
                drafts[i] += sorted(group, key=likelihood, reverse=True)
        if short := lacking(short):
            posts = f", for {len(short)} posts" if len(short) > 1 else ""
            fewest = n - max(short.values())
            logger.warning(
                "Only %d of %d replies were whole, exact and within the bans and limits%s.", fewest, n, posts
            )

    def _decoding(self, settings: Mapping[str, Any], n: int, banned: Sequence[str]) -> DecodingConfig:
        config = configure(self.blueprint.config.decoding, settings)
        self.check_limits(config)
        drafts = max(config.drafts, _DRAFTS_PER_CANDIDATE * n) if config.method == "mbr" else n
        # A request may add to the words that its model bans, and never takes any away.
        asked = [banned] if isinstance(banned, str) else banned
        every_ban = [*self.blueprint.config.decoding.banned, *config.banned, *asked]
        return configure(config, {"drafts": drafts, "banned": every_ban})

    def _requested_latent(self, pattern: str | Latent | None, like: str | None, lengths: range) -> Latent | None:
        if pattern is None and like is None:
            return None
        if pattern is not None and like is not None:
            raise UserError("Give a pattern or an example reply to follow, not both.")
        if self.form is None:
            raise UserError("This model was trained with --latent none, so it cannot follow a pattern.")
        words, tags = self.language.tag(self.language.tidy(legible(like or "")))
        if self.form == "sentence":
            if like is None:
                raise UserError("This model follows example sentences, not tags. Give one with --like.")
            return _of_length(words, range(1, self.most_words + 1), "An example")
        if not all(tags):
            raise UserError("This model has no tagger, so write the example as word/TAG word/TAG.")
        if pattern is not None:
            tags = pattern.split() if isinstance(pattern, str) else list(pattern)
        _of_length(tags, lengths, "A pattern")
        if unknown := [tag for tag in tags if tag not in self.blueprint.tags]:
            asked = f"'{unknown[0]}'" + ("" if like is None else f", which the example has ({' '.join(tags)})")
            raise UserError(f"This model has no tag {asked}. Its tags are:\n{' '.join(self.blueprint.tags)}")
        return tags


def _of_length(latent: Latent, lengths: range, kind: str) -> Latent:
    if len(latent) not in lengths:
        raise UserError(f"{kind} must have from {lengths[0]} to {lengths[-1]} words, not {len(latent)}.")
    return latent
