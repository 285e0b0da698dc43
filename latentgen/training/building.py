"""The model that a run starts with: a new one made for the corpus, or a trained one."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from latentgen.config import Config, configure, flatten
from latentgen.corpus.bags import Bag
from latentgen.corpus.tagged import TaggedBag
from latentgen.errors import UserError
from latentgen.latents import PREDICTORS
from latentgen.responder import Responder
from latentgen.storage import Blueprint, ModelConfig, post_digests
from latentgen.text.language import Language
from latentgen.text.lexicon import Lexicon
from latentgen.text.vocabulary import Vocabulary

_FIXED_BY_WEIGHTS = ("width", "layers", "heads", "vocabulary_size", "max_post_pieces", "max_reply_words")
_MOST_UNKNOWN_CHARACTERS = 0.1


def inherit(config: Config, parent: Responder) -> Config:
    """`config` with the settings that a trained model fixes."""
    model = parent.blueprint.config
    if config.stage == "joint" and parent.stage == "generator" and parent.predictor is not None:
        raise UserError(f"The joint stage needs the predictor stage first, and {config.init} has not had it.")
    fixed: dict[str, object] = {"language": model.language, "tagger": model.tagger, "latent": model.latent}
    fixed |= {f"generator.{name}": getattr(model.generator, name) for name in _FIXED_BY_WEIGHTS}
    if parent.blueprint.candidates:
        fixed["predictor.candidates"] = len(parent.blueprint.candidates)
    asked = flatten(config.model_dump(exclude_unset=True, exclude_none=True))
    for name, value in fixed.items():
        if asked.get(name, value) != value:
            raise UserError(f"{config.init} has {name}={value}, which a run that starts from it cannot change.")
    return configure(config, {"decoding": model.decoding.model_dump()}, asked, fixed)


def build_responder(
    config: Config, language: Language, bags: Sequence[Bag], tagged: Sequence[TaggedBag], parent: Responder | None
) -> Responder:
    model = ModelConfig(
        language=language.name,
        tagger=language.tagger,
        latent=config.latent,
        reads_context=any(bag.context for bag in bags)
        or (parent is not None and parent.blueprint.config.reads_context),
        generator=config.generator,
        decoding=config.decoding,
    )
    turns = [words for bag in tagged for words in bag.turns]
    replies = [reply.words for bag in tagged for reply in bag.replies]
    lexicon, posts = Lexicon.learn(turns, replies), frozenset(post_digests(bag.post for bag in bags))
    torch.manual_seed(config.seed)
    if parent is not None:
        # Its pieces and patterns are tied to its weights. Its words and its posts grow.
        old = parent.blueprint
        _check_coverage(old.vocabulary, replies)
        grown = replace(old, config=model, lexicon=old.lexicon + lexicon, training_posts=old.training_posts | posts)
        responder = Responder(grown)
        responder.load_state_dict(parent.state_dict())
        responder.stage = parent.stage
        return responder

    assert config.generator.vocabulary_size and config.predictor.candidates
    vocabulary = Vocabulary.learn(turns + replies, config.generator.vocabulary_size, language.word_gap)
    if config.latent == "none":
        return Responder(Blueprint(model, vocabulary, lexicon, [], [], posts))
    # A stock reply counts once, so that a common pattern is one that many different replies follow.
    distinct = dict.fromkeys((tuple(reply.words), tuple(reply.tags)) for bag in tagged for reply in bag.replies)
    patterns = [tags for _, tags in distinct]
    candidates = PREDICTORS[config.latent].choose_candidates(patterns, config.predictor.candidates)
    return Responder(Blueprint(model, vocabulary, lexicon, sorted(set().union(*patterns)), candidates, posts))


def _check_coverage(vocabulary: Vocabulary, replies: list[list[str]]) -> None:
    sample = "".join(word for words in replies[:: max(1, len(replies) // 5000)] for word in words)
    pieces = set(vocabulary.pieces)
    unknown = sum(character not in pieces for character in sample) / len(sample)
    if unknown > _MOST_UNKNOWN_CHARACTERS:
        raise UserError(f"The `init` model cannot write {unknown:.0%} of this corpus's characters. Train a new model.")
