"""The model that a run starts with: a new one made for the corpus, a trained one, or a pretrained backbone."""

from collections.abc import Sequence
from collections.abc import Set as AbstractSet
from dataclasses import replace

import torch

from latentgen.config import Config
from latentgen.corpus.examples import sample_places
from latentgen.corpus.tagged import TaggedBag, TaggedCorpus
from latentgen.latents import PREDICTORS, form_of
from latentgen.latents.classifier import Classifier
from latentgen.latents.patterns import examples_of
from latentgen.models.backbone import Backbone
from latentgen.responder import Responder
from latentgen.storage import Blueprint, ModelConfig, post_digests
from latentgen.text.language import Language, Tagged
from latentgen.text.lexicon import Lexicon
from latentgen.text.masking import Masker
from latentgen.text.spans import kind_of
from latentgen.text.vocabulary import Vocabulary
from latentgen.training.adoption import Pretrained, check_coverage
from latentgen.training.exact_text import learned_spans, with_span_pieces
from latentgen.training.inheritance import keeps_predictor


def build_responder(
    config: Config,
    language: Language,
    corpus: TaggedCorpus,
    start: Responder | Pretrained | None,
    masker: Masker | None,
) -> Responder:
    parent, tagged = start if isinstance(start, Responder) else None, [corpus.tagged[i] for i in sample_places(corpus)]
    replies = [reply for bag in tagged for reply in bag.replies]
    blueprint = _blueprint(config, language, corpus, tagged, start, masker.public if masker else None)
    new_predictor = config.latent != "none" and not (parent and keeps_predictor(config, parent))
    if new_predictor:
        blueprint = _with_candidates(blueprint, config, replies)

    torch.manual_seed(config.seed)
    responder = Responder(blueprint)
    if isinstance(start, Pretrained) and isinstance(responder.generator, Backbone):
        responder.generator.adopt(start.model)
    if parent is not None:
        responder.generator.continue_from(parent.generator.state_dict())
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
    corpus: TaggedCorpus,
    bags: Sequence[TaggedBag],
    start: Responder | Pretrained | None,
    public: AbstractSet[str] | None,
) -> Blueprint:
    model = ModelConfig(
        language=language.name,
        tagger=language.tagger,
        latent=config.latent,
        reads_context=corpus.has_context,
        generator=config.generator,
        decoding=config.decoding,
        encoder=config.predictor.encoder if config.latent == "sentence" else None,
    )
    replies, digests = [reply for bag in bags for reply in bag.replies], post_digests(corpus.stored.keys())
    lexicon, posts = _lexicon(bags, public), frozenset(digests)
    if isinstance(start, Responder):
        # Its subwords and tags are tied to its weights. Its spans, words and posts grow.
        old = start.blueprint
        check_coverage(
            old.vocabulary, [_without_spans(reply) for reply in replies], "the `init` model", "Train a new model."
        )
        kept = {"backbone": old.config.backbone, "reads_context": model.reads_context or old.config.reads_context}
        unseen = [
            bag for bag, i in zip(bags, sample_places(corpus), strict=True) if digests[i] not in old.training_posts
        ]
        return replace(
            old,
            config=model.model_copy(update=kept),
            vocabulary=with_span_pieces(old.vocabulary, bags)
            if isinstance(old.vocabulary, Vocabulary)
            else old.vocabulary,
            lexicon=old.lexicon.grown(lexicon, _lexicon(unseen, public) if unseen else None),
            training_posts=old.training_posts | posts,
        )

    tags = sorted({tag for reply in replies for tag in reply.tags}) if form_of(config.latent) == "tags" else []
    if start is not None:
        model = model.model_copy(update={"backbone": start.architecture})
        return Blueprint(model, start.vocabulary, lexicon, tags, [], posts)
    assert config.generator.vocabulary_size
    texts = [words for bag in bags for words in bag.turns] + [reply.words for reply in replies]
    vocabulary = Vocabulary.learn(texts, config.generator.vocabulary_size, language.word_gap)
    return Blueprint(model, with_span_pieces(vocabulary, bags), lexicon, tags, [], posts)


def _lexicon(bags: Sequence[TaggedBag], public: AbstractSet[str] | None) -> Lexicon:
    turns, replies = (
        (words for bag in bags for words in bag.turns),
        [each.words for bag in bags for each in bag.replies],
    )
    return Lexicon.learn(turns, replies, learned_spans(bags), public)


def _without_spans(reply: Tagged) -> str:
    return "".join(word for word in reply.words if not kind_of(word))


def _with_candidates(blueprint: Blueprint, config: Config, replies: Sequence[Tagged]) -> Blueprint:
    kind = PREDICTORS[config.latent]
    candidates = kind.choose_candidates(replies, config)
    examples = examples_of(candidates, replies) if kind.form == "tags" else []
    return replace(blueprint, candidates=candidates, examples=examples)
