"""A new run: its settings, its corpus and its untrained model."""

import torch

from latentgen.config import Config
from latentgen.corpus.masked import public_details
from latentgen.corpus.stored import evenly_sampled
from latentgen.corpus.tagged import TaggedCorpus
from latentgen.generators import GENERATORS, choose_generator
from latentgen.generators.base import Machine, Origin
from latentgen.latents import get_latent
from latentgen.storage.folder import load_trained, save_model
from latentgen.text.languages import detect_language, get_language
from latentgen.text.masking import Masker
from latentgen.training.engine.budget import plan_budgets
from latentgen.training.run import Run
from latentgen.training.setup import settings
from latentgen.training.setup.building import build_model
from latentgen.training.setup.data import Split, masked, tag_usable
from latentgen.training.setup.warm_start import check_warm_start


def start_run(
    run: Run, asked: Config, split: Split, device: torch.device, processes: int
) -> tuple[Config, TaggedCorpus]:
    parent = load_trained(asked.init) if asked.init else None
    old = parent.blueprint if parent else None
    sample = evenly_sampled(split.train.bags, settings.BAGS_LOOKED_AT)
    texts = [text for bag in sample for text in (bag.post, bag.responses[0])]
    language = (
        get_language(old.config.language, old.config.tagger)
        if old
        else get_language(asked.language or detect_language(texts), asked.tagger)
    )
    config = asked if old else settings.for_generator(asked, language, split.is_demo)
    kind = old.config.generator_kind if old else choose_generator(config.generator)
    config = settings.for_model(config, GENERATORS[kind], old)
    if config.generator.base:  # whose memory and defaults depend on the precision
        config = settings.for_device(config, device)
    if parent:
        check_warm_start(config, parent)
    budgets = plan_budgets(config, get_latent(config.latent).stages)
    run.check_order(next(iter(budgets)), from_trained=parent is not None)

    if old:
        origin = Origin(old.tokenizer, old.config.architecture, is_trained=True)
    else:
        machine = Machine(config.precision == "bf16", device, processes)
        origin = GENERATORS[kind].open(config.generator, [bag.responses[0] for bag in sample], machine)
    masker = None
    if config.mask_private:
        common = public_details(split.train, language, split.speakers).union((old and old.lexicon.public) or ())
        masker = Masker(language, common, split.speakers)
    training, public = masked(split.train, masker, report=True), masker.public if masker else None
    corpus = tag_usable(training, language, config, "training")
    workload = settings.workload_of(config, int(corpus.reply_words.sum()), device, processes)
    config = settings.for_corpus(config, language, corpus, workload, GENERATORS[kind], origin, old)
    config = settings.for_device(config, device)
    run.start(asked, config, split.digests)
    save_model(build_model(config, language, corpus, public, kind, origin, parent, run.folder), run.folder)
    return config, corpus
