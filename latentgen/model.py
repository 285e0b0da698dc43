"""A model: its generator and predictor, and the blueprint that they are built from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, Self

import torch
from torch import nn

from latentgen.config import DecodingConfig, GeneratorConfig, Section
from latentgen.corpus.bags import Bag
from latentgen.corpus.splitting import post_key
from latentgen.decoding.constraints import TokenRules
from latentgen.errors import UserError
from latentgen.generators import GENERATORS
from latentgen.generators.base import EncodedPosts, Generator
from latentgen.latents import get_latent
from latentgen.latents.base import Inventory, LatentKind
from latentgen.nn.hardware import has_fast_bf16, worker_count
from latentgen.predictors.pair_index import PairIndex
from latentgen.predictors.selector import Selector
from latentgen.runtimes.exported_encoder import exported_encoder
from latentgen.runtimes.sessions import Runtime
from latentgen.text.language import Language
from latentgen.text.languages import get_language
from latentgen.text.lexicon import Lexicon, short_digest
from latentgen.text.masking import Masker
from latentgen.text.tokenizer import Tokenizer, Tokens

UNTRAINED = "untrained"
_SMALL_ON_CPU, _SMALL_ON_GPU = 5e6, 50e6  # weights
_LEAST_WORKLOAD_SCALE = 0.08
_HUGE_ON_CPU = 340e6  # weights, from which even that is too much


class ModelConfig(Section):
    language: str
    tagger: str
    latent: str
    reads_context: bool  # earlier turns would only confuse a model that never saw any
    generator_kind: str
    generator: GeneratorConfig
    decoding: DecodingConfig
    encoder: str | None = None  # what embeds the latent sentences, and a language model's posts
    selector_width: int | None = None  # of its vectors, if the model has a selector
    indexed_posts: int = 0  # that are stored with their replies, for the selector
    architecture: dict[str, Any] | None = None  # what else the generator is built from, such as a transformers config


@dataclass(frozen=True)
class Blueprint:
    """All of a model but its weights."""

    config: ModelConfig
    tokenizer: Tokenizer
    lexicon: Lexicon
    inventory: Inventory
    training_posts: frozenset[str]  # digests, so that evaluation can tell when a test post was trained on
    pairs: PairIndex | None = None

    @cached_property
    def language(self) -> Language:
        language = get_language(self.config.language, self.config.tagger)
        return language.with_split_spans() if self.lexicon.spans is None else language

    @cached_property
    def latent(self) -> LatentKind:
        return get_latent(self.config.latent, GENERATORS[self.config.generator_kind].is_language_model)(
            self.inventory, self.language
        )

    @property
    def masker(self) -> Masker | None:
        """None for a model that learned its corpus unmasked."""
        return None if self.lexicon.public is None else Masker(self.language, self.lexicon.public)

    @property
    def most_words(self) -> int:
        assert self.config.generator.max_reply_words
        return self.config.generator.max_reply_words

    def lengths(self, config: DecodingConfig) -> range:
        """The numbers of words that a reply may have."""
        if config.min_words > self.most_words:
            raise UserError(f"min_words is {config.min_words}, but this model writes at most {self.most_words} words.")
        return range(config.min_words, min(config.max_words or self.most_words, self.most_words) + 1)

    def unseen(self, bags: Sequence[Bag]) -> list[Bag]:
        """The bags whose posts the model has not trained on."""
        return [bag for bag in bags if short_digest(post_key(bag.post)) not in self.training_posts]


class Model(nn.Module):
    stage = UNTRAINED  # the last stage that changed the weights
    is_exported = False

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint, config, tokenizer = blueprint, blueprint.config, blueprint.tokenizer
        build: Any = GENERATORS[config.generator_kind]
        self.generator: Generator = build(config.generator, tokenizer, blueprint.latent, config.architecture)
        self.selector = Selector(config.encoder, blueprint.pairs) if config.encoder and config.selector_width else None
        self.predictor = blueprint.latent.build_predictor(config.selector_width or self.generator.width)
        self.rules = TokenRules(tokenizer, blueprint.lexicon.spans or ())

    def use_runtime(self, runtime: Runtime) -> None:
        """Get ready to answer with the stored weights. The selector's encoder is exported if the generator is."""
        self.is_exported = self.generator.use_runtime(runtime)
        if self.is_exported and self.selector:
            self.selector = replace(self.selector, exported=exported_encoder(self.selector.encoder))

    def place(self, device: torch.device, precision: str | None = None) -> Self:
        """Move to the device, to train in this `precision`, or else to answer in the fastest."""
        self.generator.set_precision(precision == "bf16" if precision else has_fast_bf16(device), bool(precision))
        return self.to(device)

    def encode(self, posts: Sequence[Tokens], texts: Iterable[Bag], bare: Sequence[bool] = ()) -> EncodedPosts:
        """The posts with their selected examples, but for the `bare` ones. Only a selector reads the masked `texts`."""
        if self.selector is None:
            return self.generator.encode(posts)
        vectors, shortlists = self.selector.select(list(texts), self.device)
        shortlists = [[] if is_bare else pairs for pairs, is_bare in zip_longest(shortlists, bare)]
        encoded = self.generator.encode(list(map(self.generator.with_examples, posts, shortlists)))
        states = torch.as_tensor(vectors, device=self.device) * vectors.shape[1] ** 0.5
        return encoded._replace(states=states, shortlists=shortlists)

    @property
    def device(self) -> torch.device:
        return self.rules.allowed.device

    @property
    def workers(self) -> int:
        """The batches to answer at once. An exported graph shares each one among the cores itself."""
        return 1 if self.is_exported else worker_count(self.device)

    @cached_property
    def generator_size(self) -> int:
        return self.generator.size

    @property
    def workload_scale(self) -> float:
        """From 1 down: the share of a small model's batch or dev set that this one should be given."""
        on_cpu, size = self.device.type == "cpu", self.generator_size
        least = _LEAST_WORKLOAD_SCALE * (min(1.0, _HUGE_ON_CPU / size) if on_cpu else 1.0)
        return min(1.0, max(least, (_SMALL_ON_CPU if on_cpu else _SMALL_ON_GPU) / size))
