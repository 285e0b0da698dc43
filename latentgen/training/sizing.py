"""Sizes that follow the corpus, the device and the budget. No size depends on the latent but K, so baselines match."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from latentgen.config import Config, configure
from latentgen.errors import UserError
from latentgen.latents import form_of
from latentgen.metrics.diversity import stutters
from latentgen.text.language import Tagged, bare_words
from latentgen.training.budget import MOST_EPOCHS, SHARES

_SHAPES = [(64, 1), (128, 2), (192, 2), (256, 3), (384, 4), (512, 6)]  # width, layers
# Nominal rather than measured, so that one command always builds the same model.
_FLOPS_PER_THREAD, _MOST_USEFUL_THREADS = 35e9, 8
_GPU_FLOPS, _GPU_STEPS_PER_SECOND = 10e12, 25
_CPU_BATCH, _GPU_BATCH = 1536, 32_768
_BYTES_PER_STATE, _BYTES_PER_LOGIT, _CARD_SHARE = 400, 4, 0.7  # with room for posts four times as long as their replies
_PIECES_PER_WORD = 1.2
_DROPOUT_PER_EPOCH = 0.025
_TOKENS_PER_PARAMETER = 2  # a model that gets to see fewer loses to a smaller one
_PARAMETERS_PER_TOKEN = 8  # a larger model than this only memorises
_REPLIES_PER_SENTENCE = 2.5
_UNGUIDED = 0.4
_LEAST_REPLY_WORDS, MOST_REPLY_WORDS = 64, 512
_OFTEN_REPEATED, _SELDOM_REPEATED = 0.15, 0.005  # shares of replies
_LONGEST_BLOCKED_RUN = 12


class Hardware(NamedTuple):
    processes: int
    threads: int  # of each
    card_bytes: int | None  # None on a CPU


def choose_sizes(config: Config, pairs: int, words: int, hardware: Hardware, family: str | None = None) -> Config:
    """`config`, with a value for every size that the user left open. `family` is a pretrained generator's kind."""
    usual = _round(pairs**0.5, 50, low=500, high=2000)
    if config.latent == "sentence":
        usual = _round(pairs / _REPLIES_PER_SENTENCE, 100, low=100, high=50_000)
    sizes = _for_new_generator(config, words, hardware) if family is None else _for_backbone(config, hardware, family)
    chosen = {"predictor.candidates": config.predictor.candidates or usual, "generator.unguided": _unguided(config)}
    return configure(config, sizes, chosen)


def longest_reply(reply_words: np.ndarray) -> int:
    return max(_LEAST_REPLY_WORDS, int(reply_words.max()))


def repeat_defaults(replies: Sequence[Tagged]) -> dict[str, object]:
    """Long replies use words and phrases again, so a corpus of them is not held to the rules for short chat."""

    def share_repeating(size: int) -> float:
        return fmean(stutters(bare_words(reply.words), size) for reply in replies)

    if share_repeating(2) < _OFTEN_REPEATED:
        return {}
    sizes = range(3, _LONGEST_BLOCKED_RUN)
    unheard = next((size for size in sizes if share_repeating(size) < _SELDOM_REPEATED), _LONGEST_BLOCKED_RUN)
    return {"decoding.no_repeat": 2 * unheard, "decoding.repeat_penalty": 0.0}  # a word may take two pieces


def _unguided(config: Config) -> float:
    given = config.generator
    # A sketch's pattern is found by tagging it, and only tags in the decoder can be left out.
    able = (
        form_of(config.latent) == "tags" and config.language != "given" and not (given.pretrained or given.append_tags)
    )
    if given.unguided and not able:
        raise UserError("generator.unguided needs a tagger, and a pattern that goes to the decoder. Leave it out.")
    return _UNGUIDED * able if given.unguided is None else given.unguided


def _for_backbone(config: Config, hardware: Hardware, family: str) -> dict[str, object]:
    given = config.generator
    if shape := [
        name for name in ("width", "layers", "vocabulary_size", "dropout") if getattr(given, name) is not None
    ]:
        raise UserError(f"generator.{shape[0]} cannot be set for a pretrained generator, which brings its own.")
    rate = given.learning_rate or (5e-4 if "t5" in family else 1e-4)  # T5's weights are on a far larger scale
    on_cpu = hardware.card_bytes is None
    joint = {"generator_learning_rate": rate / 5, "batch_posts": 12 if on_cpu else 48}
    return {
        "generator": {
            "learning_rate": rate,
            "batch_tokens": given.batch_tokens or (192 if on_cpu else 2048 * hardware.processes),
        },
        "joint": joint | config.joint.model_dump(exclude_unset=True),
    }


def _for_new_generator(config: Config, words: int, hardware: Hardware) -> dict[str, object]:
    tokens = _PIECES_PER_WORD * words
    given = config.generator
    vocabulary = given.vocabulary_size or _round(6 * tokens**0.5, 100, low=2000, high=16_000)
    on_cpu = hardware.card_bytes is None

    def batch_for(width: int, layers: int) -> int:
        most = _CPU_BATCH
        if hardware.card_bytes is not None:
            token_bytes = _BYTES_PER_STATE * width * layers + _BYTES_PER_LOGIT * vocabulary
            most = hardware.processes * min(_GPU_BATCH, int(_CARD_SHARE * hardware.card_bytes / token_bytes))
        return given.batch_tokens or _round(tokens / 200, 128, low=512, high=most)

    def tokens_seen(width: int, layers: int) -> float:
        if config.minutes is None:
            return (config.steps or 0) * min(batch_for(width, layers), tokens)
        seconds = 60 * config.minutes * SHARES["generator"]
        flops_per_token = 6 * (_parameters(width, layers) + width * vocabulary / 4)
        if on_cpu:
            rate = (
                _FLOPS_PER_THREAD * hardware.processes * min(hardware.threads, _MOST_USEFUL_THREADS) / flops_per_token
            )
        else:
            rate = min(
                _GPU_FLOPS * hardware.processes / flops_per_token, _GPU_STEPS_PER_SECOND * batch_for(width, layers)
            )
        return min(seconds * rate, MOST_EPOCHS * tokens)

    def suits(shape: tuple[int, int]) -> bool:
        parameters = _parameters(*shape)
        affordable = tokens_seen(*shape) >= min(_TOKENS_PER_PARAMETER * parameters, MOST_EPOCHS / 2 * tokens)
        return affordable and (shape <= _SHAPES[1] or parameters <= _PARAMETERS_PER_TOKEN * tokens)

    width, layers = max(filter(suits, _SHAPES), default=_SHAPES[0])
    width, layers = given.width or given.heads * -(-width // given.heads), given.layers or layers
    epochs = tokens_seen(width, layers) / tokens
    dropout = (
        round(min(0.25, max(0.0, _DROPOUT_PER_EPOCH * (epochs - 3))), 2) if given.dropout is None else given.dropout
    )
    sizes = {
        "width": width,
        "layers": layers,
        "dropout": dropout,
        "vocabulary_size": vocabulary,
        "batch_tokens": batch_for(width, layers),
    }
    sizes["learning_rate"] = given.learning_rate or round(1 / max(width, 128), 4)
    return {"generator": sizes}


def _parameters(width: int, layers: int) -> int:
    return 28 * layers * width**2


def _round(value: float, unit: int, low: int, high: int) -> int:
    return min(high, max(low, unit * round(value / unit)))
