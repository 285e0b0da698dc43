"""The model that a run starts with: a new one made for the corpus, a trained one, or a pretrained backbone."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from latentgen.config import Config, configure, flatten
from latentgen.corpus.bags import Bag
from latentgen.corpus.tagged import TaggedBag
from latentgen.errors import UserError
from latentgen.latents import PREDICTORS, form_of
from latentgen.latents.classifier import Classifier
from latentgen.latents.patterns import examples_of
from latentgen.models.backbone import Backbone, architecture_of
from latentgen.models.pretrained import load_pretrained
from latentgen.responder import Responder
from latentgen.storage import Blueprint, ModelConfig, post_digests
from latentgen.text.backbone_vocabulary import BackboneVocabulary
from latentgen.text.language import Language, Tagged
from latentgen.text.lexicon import Lexicon
from latentgen.text.vocabulary import Vocabulary

logger = logging.getLogger(__name__)

_FIXED_BY_WEIGHTS = "pretrained append_tags width layers heads vocabulary_size max_post_pieces max_reply_words".split()
_SETTING = "generator.pretrained"
_MOST_LOST_CHARACTERS = 0.1
_MOST_PIECES_PER_CHARACTER = 1.5  # more, and the tokeniser is spelling this script out in bytes
_REPLIES_CHECKED = 2000


class Pretrained(NamedTuple):
    model: torch.nn.Module
    architecture: dict[str, Any]
    vocabulary: BackboneVocabulary


def inherit(config: Config, parent: Responder) -> Config:
    """`config` with the settings that a trained model fixes. A generator that follows tags may get a new predictor."""
    model, asked = parent.blueprint.config, flatten(config.model_dump(exclude_unset=True, exclude_none=True))
    fixed: dict[str, object] = {"language": model.language, "tagger": model.tagger}
    fixed |= {f"generator.{name}": getattr(model.generator, name) for name in _FIXED_BY_WEIGHTS}
    fixed["generator.unguided"] = model.generator.unguided or 0.0
    if model.encoder:
        fixed["predictor.encoder"] = model.encoder
    latent: dict[str, object] = {"latent": model.latent}
    if parent.blueprint.candidates:
        latent["predictor.candidates"] = len(parent.blueprint.candidates)
    if not form_of(model.latent) == form_of(asked.get("latent", model.latent)) == "tags":
        fixed |= latent
    for name, value in fixed.items():
        if asked.get(name, value) != value:
            raise UserError(f"{config.init} has {name}={value}, which a run that starts from it cannot change.")
    config = configure(config, {"decoding": model.decoding.model_dump()}, latent, asked, fixed)
    if not _keeps_predictor(config, parent):
        had = f"{model.latent} with K={len(parent.blueprint.candidates)}"
        change = f"This run replaces the predictor of {config.init}, which has {had}."
        if config.stage == "joint":
            raise UserError(f"{change}\nThe joint stage needs the predictor stage first.")
        logger.warning(change)
    if config.stage == "joint" and parent.stage == "generator":
        raise UserError(f"The joint stage needs the predictor stage first, and {config.init} has not had it.")
    return config


def open_pretrained(name: str, replies: Sequence[str]) -> Pretrained:
    """Refuses an unsuitable model before its weights are fetched."""
    if not load_pretrained("AutoConfig", name, _SETTING).is_encoder_decoder:
        raise UserError(f"{_SETTING}={name} is not an encoder-decoder, such as T5, mT5 or BART.")
    tokenizer = getattr(load_pretrained("AutoTokenizer", name, _SETTING), "backend_tokenizer", None)
    if tokenizer is None:
        raise UserError(f"{_SETTING}={name} has no tokeniser that the `tokenizers` library can run.")
    vocabulary = BackboneVocabulary(tokenizer.to_str())
    _check_coverage(vocabulary, replies, name, "Choose a model for this language, such as google/mt5-small.")
    model = load_pretrained("AutoModelForSeq2SeqLM", name, _SETTING, dtype=torch.float32)
    marks = {key: getattr(model.generation_config, key) for key in ("decoder_start_token_id", "eos_token_id")}
    if not all(isinstance(mark, int) for mark in marks.values()):
        raise UserError(f"{_SETTING}={name} does not give one token to start a reply and one to end it.")
    return Pretrained(model, architecture_of(model.config.to_dict()) | marks, vocabulary)


def build_responder(
    config: Config,
    language: Language,
    bags: Sequence[Bag],
    tagged: Sequence[TaggedBag],
    start: Responder | Pretrained | None,
) -> Responder:
    parent = start if isinstance(start, Responder) else None
    turns = [words for bag in tagged for words in bag.turns]
    replies = [reply for bag in tagged for reply in bag.replies]
    blueprint = _blueprint(config, language, bags, turns, replies, start)
    new_predictor = config.latent != "none" and not (parent and _keeps_predictor(config, parent))
    if new_predictor:
        blueprint = _with_candidates(blueprint, config, replies)

    torch.manual_seed(config.seed)
    responder = Responder(blueprint)
    if isinstance(start, Pretrained) and isinstance(responder.generator, Backbone):
        responder.generator.adopt(start.model)
    if parent is not None:
        responder.generator.load_state_dict(parent.generator.state_dict())
        responder.stage = "generator" if new_predictor else parent.stage
    responder.check_limits(config.decoding)
    if isinstance(responder.predictor, Classifier):
        responder.predictor.suitable(responder.lengths(config.decoding))  # fails now, not after the first stage
    if responder.predictor is not None and new_predictor:
        responder.predictor.prepare(replies, config)
    elif responder.predictor is not None and parent and parent.predictor:
        responder.predictor.load_state_dict(parent.predictor.state_dict())
    return responder


def _blueprint(
    config: Config,
    language: Language,
    bags: Sequence[Bag],
    turns: list[list[str]],
    replies: Sequence[Tagged],
    start: Responder | Pretrained | None,
) -> Blueprint:
    model = ModelConfig(
        language=language.name,
        tagger=language.tagger,
        latent=config.latent,
        reads_context=any(bag.context for bag in bags),
        generator=config.generator,
        decoding=config.decoding,
        encoder=config.predictor.encoder if config.latent == "sentence" else None,
    )
    words = [reply.words for reply in replies]
    lexicon, posts = Lexicon.learn(turns, words), frozenset(post_digests(bag.post for bag in bags))
    if isinstance(start, Responder):
        # Its pieces and tags are tied to its weights. Its words and its posts grow.
        old = start.blueprint
        _check_coverage(old.vocabulary, [reply.text for reply in replies], "the `init` model", "Train a new model.")
        kept = {"backbone": old.config.backbone, "reads_context": model.reads_context or old.config.reads_context}
        grown = old.lexicon + lexicon
        return replace(
            old, config=model.model_copy(update=kept), lexicon=grown, training_posts=old.training_posts | posts
        )

    tags = sorted({tag for reply in replies for tag in reply.tags}) if form_of(config.latent) == "tags" else []
    if start is not None:
        model = model.model_copy(update={"backbone": start.architecture})
        return Blueprint(model, start.vocabulary, lexicon, tags, [], posts)
    assert config.generator.vocabulary_size
    vocabulary = Vocabulary.learn(turns + words, config.generator.vocabulary_size, language.word_gap)
    return Blueprint(model, vocabulary, lexicon, tags, [], posts)


def _with_candidates(blueprint: Blueprint, config: Config, replies: Sequence[Tagged]) -> Blueprint:
    kind = PREDICTORS[config.latent]
    candidates = kind.choose_candidates(replies, config)
    examples = examples_of(candidates, replies) if kind.form == "tags" else []
    return replace(blueprint, candidates=candidates, examples=examples)


def _keeps_predictor(config: Config, parent: Responder) -> bool:
    same_count = not parent.blueprint.candidates or config.predictor.candidates == len(parent.blueprint.candidates)
    return config.latent == parent.blueprint.config.latent and same_count


def _check_coverage(vocabulary: Vocabulary | BackboneVocabulary, replies: Sequence[str], owner: str, hint: str) -> None:
    sample = replies[:: max(1, len(replies) // _REPLIES_CHECKED)]
    encoded = [vocabulary.encode_reply([text], ()) for text in sample]
    characters = sum(len("".join(text.split())) for text in sample)
    lost = 1 - sum(len("".join(vocabulary.decode(ids, ()).split())) for ids in encoded) / characters
    if lost > _MOST_LOST_CHARACTERS:
        raise UserError(f"The tokeniser of {owner} cannot write {lost:.0%} of this corpus's characters. {hint}")
    if not vocabulary.marks_word_ends and (cost := sum(map(len, encoded)) / characters) > _MOST_PIECES_PER_CHARACTER:
        raise UserError(f"The tokeniser of {owner} needs {cost:.1f} pieces for a character of this corpus. {hint}")
