"""`latentgen.train`: a corpus through every stage to a model."""

import errno
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any

import torch

from latentgen.config import PLAIN_DEFAULTS, Config, StageName, configure
from latentgen.corpus.bags import Bag
from latentgen.corpus.examples import Example, encode_bag
from latentgen.corpus.tagged import TaggedBag
from latentgen.errors import UserError
from latentgen.files.text import local_path
from latentgen.models.hardware import choose_device, has_fast_bf16
from latentgen.responder import Responder
from latentgen.text.language import Language
from latentgen.text.languages import detect_language, get_language
from latentgen.training.budget import DEFAULT_MINUTES, DEMO_MINUTES, Budget, plan_budgets
from latentgen.training.building import Pretrained, build_responder, inherit, open_pretrained
from latentgen.training.closing import close_run
from latentgen.training.data import Split, demo_corpus, read_split, tag_usable, unseen_dev
from latentgen.training.log import check_trackers, open_log
from latentgen.training.loop import Loop
from latentgen.training.monitor import Monitor, announce, showing_progress
from latentgen.training.rewards import REWARDS, Reward, find_reward, name_of
from latentgen.training.run import TWO_STAGE, Run
from latentgen.training.settings import gather_settings
from latentgen.training.sizing import choose_sizes
from latentgen.training.stages import STAGES
from latentgen.training.validation import DevSet

logger = logging.getLogger(__name__)


def train(
    config: str | Path | None = None,
    *,
    data: Any = None,
    dev: Any = None,
    reward: Reward | str | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Responder:
    """Train a model in the folder `out`, or resume the run that is there, and return the model.

    `config` is a YAML file of settings, and keyword arguments override it: `minutes=10`, `generator={"width": 256}`.
    `data` and `dev` are files, Hub names, a `datasets.Dataset` or a list of rows. `reward` replaces `joint.reward`.
    """
    names = {name: _source_names(source) for name, source in (("data", data), ("dev", dev)) if source is not None}
    asked = gather_settings(config, settings | names)
    if reward is not None:
        asked = configure(asked, {"joint.reward": name_of(reward) if callable(reward) else reward})
    reward = reward if callable(reward) else find_reward(asked.joint.reward)
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise UserError("Training runs in one process, on one device. Start it without torchrun or accelerate launch.")
    device = choose_device(asked.device)
    check_trackers(asked.trackers)
    with showing_progress(not quiet):
        demo = data is None and not asked.data
        if asked.minutes is None and asked.steps is None:
            asked = configure(asked, {"minutes": DEMO_MINUTES if demo else DEFAULT_MINUTES})
        sources = [demo_corpus(asked.language or "zh")] if demo else asked.data or data
        split = read_split(sources, asked.dev or dev, asked)
        folder = local_path(asked.out or Path("runs") / _run_name(asked, demo))
        gpus = [device] if device.type == "cuda" else []
        with _explaining_lack_of_room(), Run.claim(folder) as run, torch.random.fork_rng(gpus):
            _train(run, asked, split, device, reward)
            responder = Responder.from_pretrained(folder, str(device))
            close_run(folder, responder, split, quiet)
    return responder


def _train(run: Run, asked: Config, split: Split, device: torch.device, reward: Reward) -> None:
    parent = Responder.from_pretrained(asked.init, "cpu") if asked.init and run.record is None else None
    config, budgets = _plan(run, inherit(asked, parent) if parent else asked, split, device)
    if not budgets:
        logger.warning("This has already run. To train further, give a new --out with --set init=%s.", run.folder)
        return
    run.check_order(next(iter(budgets)), from_trained=config.init is not None)
    if config.joint.reward != asked.joint.reward:
        # A run folder may be anyone's, so the name of code to import is never taken from one.
        if config.joint.reward not in REWARDS:
            raise UserError(f"This run's reward is {config.joint.reward}. Give it again, as when the run began.")
        reward = REWARDS[config.joint.reward]

    start: Responder | Pretrained | None = parent
    if run.record is None and parent is None and config.generator.pretrained:
        start = open_pretrained(config.generator.pretrained, [bag.responses[0] for bag in split.train])
    sample = [text for bag in split.train for text in (bag.post, bag.responses[0])]
    language = get_language(config.language or detect_language(sample), config.tagger)
    bags, tagged = tag_usable(split.train, language, config, "training")
    if run.record is None:
        config = _settle(config, language, tagged, device, start)
        run.start(asked, config, split.digests)
        build_responder(config, language, bags, tagged, start).save(run.folder)
    del start, parent  # a large model need not be held twice
    responder = Responder.load(run.folder).to(device)

    examples, dev = _encode(responder, config, tagged, unseen_dev(split, responder.blueprint))
    with open_log(run.folder, config) as log:
        monitor = Monitor(log, budgets)
        for stage, budget in budgets.items():
            run.begin(stage, budget)
            Loop(STAGES[stage](responder, config, examples, dev, reward), budget, run.folder, monitor).train()
            if stage == "predictor":
                responder.save(run.folder / TWO_STAGE)
            run.finish(stage)


def _plan(run: Run, asked: Config, split: Split, device: torch.device) -> tuple[Config, dict[StageName, Budget]]:
    """The run's settings, and the stages that are left for this command."""
    config = run.record.config if run.record else asked
    budgets = plan_budgets(configure(config, asked.model_dump(include={"stage", "minutes", "steps"})))
    if run.record is not None:
        config = run.resume(asked, split.digests, budgets)
    precision = asked.precision or ("bf16" if has_fast_bf16(device) else "fp32")
    config = configure(config, asked.model_dump(include={"save_every", "trackers", "device"}), {"precision": precision})
    return config, {stage: budget for stage, budget in budgets.items() if stage not in run.finished}


def _settle(
    config: Config,
    language: Language,
    tagged: Sequence[TaggedBag],
    device: torch.device,
    start: Responder | Pretrained | None,
) -> Config:
    """`config` as a new run records it, with nothing left to choose."""
    found = {"language": language.name, "tagger": language.tagger}
    sources = {"data": _absolute(config.data), "dev": _absolute(config.dev)}
    plain = PLAIN_DEFAULTS if config.latent == "none" else {}
    config = configure(Config(), plain, language.defaults, config.model_dump(exclude_unset=True), found, sources)
    backbone = start and (start.architecture if isinstance(start, Pretrained) else start.blueprint.config.backbone)
    return choose_sizes(config, tagged, device, backbone["model_type"] if backbone else None)


def _encode(
    responder: Responder, config: Config, tagged: Sequence[TaggedBag], dev: Sequence[Bag]
) -> tuple[list[Example], DevSet]:
    dev, dev_tagged = tag_usable(dev, responder.language, config, "dev")
    replies, dev_replies = ([reply for bag in bags for reply in bag.replies] for bags in (tagged, dev_tagged))
    label = responder.predictor.labeller(replies, dev_replies, config) if responder.predictor else attrgetter("tags")
    vocabulary, limit = responder.blueprint.vocabulary, config.generator.max_post_pieces
    examples = [example for bag in tagged for example in encode_bag(bag, vocabulary, limit, label)]
    announce(responder, config, examples, len(dev))
    return examples, DevSet(dev, [encode_bag(bag, vocabulary, limit, label) for bag in dev_tagged], responder)


@contextmanager
def _explaining_lack_of_room() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise UserError("The GPU ran out of memory. Lower generator.batch_tokens, in a new --out.") from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise UserError(
            f"Could not write {error.filename or 'to the run folder'}: {error.strerror}.\n"
            "The last checkpoint is intact. Make room, and the same command resumes."
        ) from None


def _source_names(source: Any) -> list[str]:
    """The files or Hub names that `source` gives; none if it holds the rows themselves."""
    sources = source if isinstance(source, list | tuple) else [source]
    return list(map(os.fspath, sources)) if all(isinstance(each, str | os.PathLike) for each in sources) else []


def _absolute(sources: list[str]) -> list[str]:
    return [os.fspath(Path(source).resolve()) if os.path.lexists(source) else source for source in sources]


def _run_name(config: Config, demo: bool) -> str:
    if demo:
        name = f"demo-{config.language or 'zh'}"
    else:
        name = re.sub(r"[^\w-]+", "-", Path(config.data[0]).name.partition(".")[0]) if config.data else ""
    return (name or "model") + ("" if config.latent == Config().latent else f"-{config.latent}")
