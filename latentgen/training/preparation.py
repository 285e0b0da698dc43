"""What the leader does before any step: check the command against the folder, and build a new run's model."""

import logging
import os
from pathlib import Path
from typing import NamedTuple

import torch

from latentgen.config import PLAIN_DEFAULTS, Config, StageName, configure, flatten
from latentgen.corpus.masked import public_details
from latentgen.corpus.stored import some_of
from latentgen.corpus.tagged import TaggedCorpus
from latentgen.errors import UserError
from latentgen.models.hardware import has_fast_bf16
from latentgen.responder import Responder
from latentgen.text.language import Language
from latentgen.text.languages import detect_language, get_language
from latentgen.text.masking import Masker
from latentgen.training.adoption import Pretrained, open_pretrained
from latentgen.training.budget import Budget, plan_budgets
from latentgen.training.building import build_responder
from latentgen.training.data import Split, masked, tag_usable
from latentgen.training.inheritance import inherit
from latentgen.training.rewards import REWARDS
from latentgen.training.run import Run
from latentgen.training.sizing import Hardware, choose_sizes, longest_reply, repeat_defaults
from latentgen.training.team import Team

logger = logging.getLogger(__name__)

_BAGS_LOOKED_AT = 2000
_USUAL_CARD_BYTES = 8 * 2**30


class Prepared(NamedTuple):
    config: Config
    budgets: dict[StageName, Budget]  # of the stages that are left for this command
    corpus: TaggedCorpus | None = None  # if it has been tagged already


def prepare(run: Run, asked: Config, split: Split, device: torch.device, team: Team) -> Prepared:
    parent = Responder.from_pretrained(asked.init, "cpu") if asked.init and run.record is None else None
    config, budgets = _plan(run, inherit(asked, parent) if parent else asked, split, device)
    if not budgets:
        logger.warning("This has already run. To train further, give a new --out with --set init=%s.", run.folder)
        return Prepared(config, budgets)
    run.check_order(next(iter(budgets)), from_trained=config.init is not None)
    # A run folder may be anyone's, so the name of code to import is never taken from one.
    if config.joint.reward not in (asked.joint.reward, *REWARDS):
        raise UserError(f"This run's reward is {config.joint.reward}. Give it again, as when the run began.")
    if run.record is not None:
        return Prepared(config, budgets)

    start: Responder | Pretrained | None = parent
    sample = some_of(split.train.bags, _BAGS_LOOKED_AT)
    if parent is None and config.generator.pretrained:
        start = open_pretrained(config.generator.pretrained, [bag.responses[0] for bag in sample])
    texts = [text for bag in sample for text in (bag.post, bag.responses[0])]
    language = get_language(config.language or detect_language(texts), config.tagger)
    masker = Masker(language, _public(split, language, parent)) if config.mask_private else None
    corpus = tag_usable(masked(split.train, masker, report=True), language, config, "training")
    config = _settle(asked, config, language, corpus, _hardware(device, team), start)
    run.start(asked, config, split.digests)
    build_responder(config, language, corpus, start, masker).save(run.folder)
    return Prepared(config, budgets, corpus)


def _public(split: Split, language: Language, parent: Responder | None) -> frozenset[str]:
    inherited = parent.blueprint.lexicon.public if parent else None
    return public_details(split.train, language) | (inherited or frozenset())


def _plan(run: Run, asked: Config, split: Split, device: torch.device) -> tuple[Config, dict[StageName, Budget]]:
    """The run's settings, and the stages that are left for this command."""
    config = run.record.config if run.record else asked
    budgets = plan_budgets(configure(config, asked.model_dump(include={"stage", "minutes", "steps"})))
    if run.record is not None:
        config = run.resume(asked, split.digests, budgets)
    precision = asked.precision or ("bf16" if has_fast_bf16(device) else "fp32")
    config = configure(
        config, asked.model_dump(include={"save_every", "trackers", "device", "passes"}), {"precision": precision}
    )
    return config, {stage: budget for stage, budget in budgets.items() if stage not in run.finished}


def _settle(
    asked: Config,
    config: Config,
    language: Language,
    corpus: TaggedCorpus,
    hardware: Hardware,
    start: Responder | Pretrained | None,
) -> Config:
    """`config` as a new run records it, with nothing left to choose."""
    found: dict[str, object] = {"language": language.name, "tagger": language.tagger}
    sources = {"data": _absolute(config.data), "dev": _absolute(config.dev)}
    plain = PLAIN_DEFAULTS if config.latent == "none" else {}
    before = start.most_words if isinstance(start, Responder) else 0
    longest = config.generator.max_reply_words or max(before, longest_reply(corpus.reply_words))
    found["generator.max_reply_words"] = longest
    repeats = repeat_defaults([reply for bag in some_of(corpus.tagged, _BAGS_LOOKED_AT) for reply in bag.replies])
    given = flatten(asked.model_dump(exclude_unset=True))
    found |= {name: value for name, value in repeats.items() if name not in given}
    config = configure(Config(), plain, language.defaults, config.model_dump(exclude_unset=True), found, sources)
    backbone = start and (start.architecture if isinstance(start, Pretrained) else start.blueprint.config.backbone)
    return choose_sizes(
        config,
        len(corpus.reply_words),
        int(corpus.reply_words.sum()),
        hardware,
        backbone["model_type"] if backbone else None,
    )


def _hardware(device: torch.device, team: Team) -> Hardware:
    card_bytes = None if device.type == "cpu" else _USUAL_CARD_BYTES
    if device.type == "cuda":
        card_bytes = torch.cuda.get_device_properties(device).total_memory
    return Hardware(team.size, torch.get_num_threads(), card_bytes)


def _absolute(sources: list[str]) -> list[str]:
    return [os.fspath(Path(source).resolve()) if os.path.lexists(source) else source for source in sources]
