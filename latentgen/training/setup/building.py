"""The model that a new run starts with."""

import math
from collections.abc import Sequence
from collections.abc import Set as AbstractSet
from pathlib import Path

import torch

from latentgen.config import Config
from latentgen.corpus.examples import sample_indices
from latentgen.corpus.stored import LazySequence
from latentgen.corpus.tagged import TaggedBag, TaggedCorpus
from latentgen.files.text import local_path
from latentgen.generators import GENERATORS
from latentgen.generators.base import Origin
from latentgen.latents import get_latent
from latentgen.model import Blueprint, Model, ModelConfig
from latentgen.nn.embedding import embed
from latentgen.predictors.selector import index_pairs
from latentgen.storage.folder import PAIRS
from latentgen.text.language import Language
from latentgen.text.lexicon import Lexicon, short_digest
from latentgen.text.spans import MASK, amount_of, kind_of, price_form, span_texts
from latentgen.text.tokenizer import check_coverage
from latentgen.training.setup.warm_start import keeps_predictor


def build_model(
    config: Config,
    language: Language,
    corpus: TaggedCorpus,
    public: AbstractSet[str] | None,
    generator: str,
    origin: Origin,
    parent: Model | None,
    folder: Path,
) -> Model:
    """A model for the corpus, with whatever weights and tables it can take from `origin` or from `parent`."""
    is_language_model, encoder = GENERATORS[generator].is_language_model, config.predictor.encoder
    latent, old, places = (
        get_latent(config.latent, is_language_model),
        parent.blueprint if parent else None,
        sample_indices(corpus),
    )
    bags, digests = [corpus.tagged[i] for i in places], list(map(short_digest, corpus.stored.keys()))
    replies, lexicon, posts = [each for bag in bags for each in bag.replies], _lexicon(bags, public), frozenset(digests)
    if old:
        texts = ["".join(word for word in reply.words if not kind_of(word)) for reply in replies]
        check_coverage(old.tokenizer, texts, "the `init` model", "Train a new model.", *[math.inf] * is_language_model)
        unseen = [bag for bag, i in zip(bags, places, strict=True) if digests[i] not in old.training_posts]
        lexicon = old.lexicon.grown(lexicon, _lexicon(unseen, public) if unseen else None)
        posts |= old.training_posts
    kept = parent if parent and keeps_predictor(config, parent.blueprint) else None
    inventory = kept.blueprint.inventory if kept else latent.learn(replies, config)
    if old:
        inventory = inventory._replace(tags=old.inventory.tags)  # which are tied to its weights
    has_selector, pairs = is_language_model and latent.form is not None, None
    if has_selector and (config.generator.examples or config.decoding.selected or latent.chooses_pairs):
        texts_of = LazySequence(len(corpus.tagged), lambda i: corpus.tagged[i].text)
        pairs = index_pairs(folder / PAIRS, texts_of, encoder, config.device, latent.chooses_pairs)
    if has_selector and local_path(encoder).is_dir():  # it is needed for every reply, from any directory
        encoder = str(local_path(encoder).resolve())
    stored = ModelConfig(
        language=language.name,
        tagger=language.tagger,
        latent=config.latent,
        reads_context=corpus.has_context or bool(old and old.config.reads_context),
        generator_kind=generator,
        generator=config.generator,
        decoding=config.decoding,
        encoder=encoder if has_selector or "predictor.encoder" in latent.settings else None,
        selector_width=embed(["a"], encoder, config.device).shape[1] if has_selector else None,
        indexed_posts=len(pairs or ()),
        architecture=origin.architecture,
    )
    tokenizer = GENERATORS[generator].fit_tokenizer(origin, config.generator, bags, language.word_gap)

    torch.manual_seed(config.seed)
    model = Model(blueprint := Blueprint(stored, tokenizer, lexicon, inventory, posts, pairs))
    model.generator.adopt(origin)
    if parent:
        model.generator.continue_from(parent.generator.state_dict())
        model.stage = parent.stage if kept else "generator"
    lengths = blueprint.lengths(config.decoding)
    if model.predictor:
        model.predictor.suitable(lengths)  # fails now, not after the first stage
        if kept and kept.predictor:
            model.predictor.load_state_dict(kept.predictor.state_dict())
        else:
            blueprint.latent.initialize(model.predictor, replies, config)
    return model


def _lexicon(bags: Sequence[TaggedBag], public: AbstractSet[str] | None) -> Lexicon:
    replies = [reply.words for bag in bags for reply in bag.replies]
    return Lexicon.learn((words for bag in bags for words in bag.turns), replies, _learned_spans(bags), public)


def _learned_spans(bags: Sequence[TaggedBag]) -> set[str]:
    """The spans that a reply gives without copying them from its post or context.

    A price that copies a bare number counts by its form, so that it teaches the currency and not the amount.
    """
    learned: set[str] = set()
    for bag in bags:
        if written := {span for reply in bag.replies for span in span_texts(reply.text)}:
            read = {span for words in bag.turns for span in span_texts("".join(words))}
            learned |= {price_form(span) if amount_of(span) in read else span for span in written - read}
    return {span for span in learned if not MASK.fullmatch(span)}
