"""Every source of a run's settings, in the order in which they are resolved."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch

from latentgen.config import FROM_SCRATCH, Choices, Config, flatten, given_settings, resolve
from latentgen.corpus.stored import evenly_sampled
from latentgen.corpus.tagged import TaggedCorpus
from latentgen.generators.base import SCRATCH_ONLY, Generator, Origin, Workload
from latentgen.latents import get_latent
from latentgen.metrics.diversity import stutters
from latentgen.model import Blueprint
from latentgen.nn.hardware import has_fast_bf16
from latentgen.text.language import Language, Tagged, bare_words
from latentgen.training.engine.budget import DEFAULT_MINUTES, DEMO_MINUTES, SHARES
from latentgen.training.setup.warm_start import inherited_settings

BAGS_LOOKED_AT = 2000
_USUAL_CARD_BYTES = 8 * 2**30
_LEAST_REPLY_WORDS = 64
_OFTEN_REPEATED, _SELDOM_REPEATED = 0.15, 0.005  # shares of replies
_LONGEST_BLOCKED_RUN = 12
_WIDEST_IN_FP32 = 128  # on a CPU, bf16 costs so small a model more than it saves


def for_command(asked: Config, demo: bool) -> Config:
    """The budget, which a resumed run takes from its command too."""
    get_latent(asked.latent)  # a misspelt one fails before the corpus is read
    budget = {} if asked.steps or asked.epochs else {"minutes": DEMO_MINUTES if demo else DEFAULT_MINUTES}
    return resolve(asked, Choices(defaults=budget))


def for_device(config: Config, device: torch.device) -> Config:
    """The precision, once the sizes are known. A resumed run chooses it again."""
    width = config.generator.width
    narrow = device.type == "cpu" and width is not None and width <= _WIDEST_IN_FP32
    return resolve(config, Choices(defaults={"precision": "bf16" if has_fast_bf16(device) and not narrow else "fp32"}))


def for_generator(asked: Config, language: Language, demo: bool) -> Config:
    """The language's base model, unless this is the demo, or a setting is one that only a from-scratch model has."""
    from_scratch = demo or any(name in SCRATCH_ONLY for name in given_settings(asked))
    base = None if from_scratch else language.base_model
    return resolve(asked, Choices(defaults={"generator.pretrained": base or FROM_SCRATCH}))


def for_model(asked: Config, generator: type[Generator], parent: Blueprint | None) -> Config:
    """What a new run inherits. A setting that cannot apply is refused here, before anything slow is done."""
    return resolve(
        asked,
        inherited_settings(asked, parent) if parent else Choices(),
        lambda config: Choices(f"latent={config.latent}", unused=_unused_by_latent(config.latent, generator)),
        generator.unused_settings,
    )


def _unused_by_latent(name: str, generator: type[Generator]) -> tuple[str, ...]:
    """A language model has a selector, with its encoder, under every latent but `none`."""
    latent = get_latent(name, generator.is_language_model)
    if generator.is_language_model and latent.form:
        return tuple(setting for setting in latent.unused_settings() if setting != "predictor.encoder")
    return (*latent.unused_settings(), "generator.examples", "decoding.selected")


def for_corpus(
    config: Config,
    language: Language,
    corpus: TaggedCorpus,
    workload: Workload,
    generator: type[Generator],
    origin: Origin,
    parent: Blueprint | None,
) -> Config:
    """The rest, so that a new run records its settings with nothing left to choose."""
    latent = get_latent(config.latent, generator.is_language_model)
    found = {"language": language.name, "tagger": language.tagger}
    longest = max(_LEAST_REPLY_WORDS, int(corpus.reply_words.max()), parent.most_words if parent else 0)
    replies = [reply for bag in evenly_sampled(corpus.tagged, BAGS_LOOKED_AT) for reply in bag.replies]
    return resolve(
        config,
        Choices(overrides={**found, "data": _absolute(config.data), "dev": _absolute(config.dev)}),
        Choices(defaults={"generator.max_reply_words": longest}),
        Choices(defaults={} if generator.is_language_model else _repeat_defaults(replies)),
        Choices(defaults=flatten({"decoding": parent.config.decoding.model_dump()}) if parent else {}),
        Choices(defaults=language.language_model_defaults if generator.is_language_model else language.defaults),
        Choices(defaults=latent.defaults(len(corpus.reply_words))),
        lambda config: generator.defaults(config, origin, workload, latent.form),
    )


def workload_of(config: Config, words: int, device: torch.device, processes: int) -> Workload:
    card_bytes = None if device.type == "cpu" else _USUAL_CARD_BYTES
    if device.type == "cuda":
        card_bytes = torch.cuda.get_device_properties(device).total_memory
    seconds = config.minutes and 60 * config.minutes * SHARES["generator"]
    joint = 60 * config.minutes * SHARES["joint"] if config.minutes and config.stage is None else None
    most_epochs = math.ceil(config.epochs or config.generator.max_epochs)
    return Workload(words, seconds, most_epochs, processes, torch.get_num_threads(), card_bytes, joint)


def _repeat_defaults(replies: Sequence[Tagged]) -> dict[str, object]:
    """Long replies use words and phrases again, so a corpus of them is not held to the rules for short chat."""

    def share_repeating(size: int) -> float:
        return fmean(stutters(bare_words(reply.words), size) for reply in replies)

    if share_repeating(2) < _OFTEN_REPEATED:
        return {}
    sizes = range(3, _LONGEST_BLOCKED_RUN)
    unheard = next((size for size in sizes if share_repeating(size) < _SELDOM_REPEATED), _LONGEST_BLOCKED_RUN)
    return {"decoding.no_repeat": 2 * unheard, "decoding.repeat_penalty": 0.0}  # a word may take two tokens


def _absolute(sources: list[str]) -> list[str]:
    return [os.fspath(Path(source).resolve()) if os.path.lexists(source) else source for source in sources]
