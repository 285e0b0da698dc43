"""`latentgen.train`: a corpus through every stage to a model."""

import errno
import gc
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from operator import attrgetter
from pathlib import Path
from typing import Any

import torch

from latentgen.config import PLAIN_DEFAULTS, Config, StageName, configure
from latentgen.corpus.bags import Bag
from latentgen.corpus.examples import Encoder, Examples
from latentgen.corpus.stored import StoredBags, some_of
from latentgen.corpus.tagged import TaggedCorpus
from latentgen.errors import UserError
from latentgen.files.text import local_path
from latentgen.models.hardware import choose_device, has_fast_bf16
from latentgen.responder import Responder
from latentgen.text.language import Language
from latentgen.text.languages import detect_language, get_language
from latentgen.training.adoption import Pretrained, open_pretrained
from latentgen.training.budget import DEFAULT_MINUTES, DEMO_MINUTES, Budget, plan_budgets
from latentgen.training.building import build_responder
from latentgen.training.closing import close_run
from latentgen.training.data import Split, demo_corpus, read_split, tag_usable, unseen_dev
from latentgen.training.inheritance import inherit
from latentgen.training.log import Unlogged, check_trackers, open_log
from latentgen.training.loop import Loop
from latentgen.training.monitor import Monitor, announce, showing_progress
from latentgen.training.rewards import REWARDS, Reward, find_reward, name_of
from latentgen.training.run import TWO_STAGE, Run
from latentgen.training.settings import gather_settings
from latentgen.training.sizing import Hardware, choose_sizes
from latentgen.training.stages import STAGES
from latentgen.training.team import Team, join_team
from latentgen.training.validation import DevSet

logger = logging.getLogger(__name__)

_BAGS_LOOKED_AT = 2000
_USUAL_CARD_BYTES = 8 * 2**30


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
    check_trackers(asked.trackers)
    with join_team(choose_device(asked.device)) as (team, device), showing_progress(team.leads and not quiet):
        demo = data is None and not asked.data
        if asked.minutes is None and asked.steps is None:
            asked = configure(asked, {"minutes": DEMO_MINUTES if demo else DEFAULT_MINUTES})
        sources = [demo_corpus(asked.language or "zh")] if demo else asked.data or data
        with team.leader_first():
            split = read_split(sources, asked.dev or dev, asked)
        folder = local_path(asked.out or Path("runs") / _run_name(asked, demo))
        gpus = [device] if device.type == "cuda" else []
        claim = Run.claim(folder) if team.leads else nullcontext()
        with _explaining_lack_of_room(), claim as run, torch.random.fork_rng(gpus):
            config, budgets, corpus = _prepare(run, asked, split, device, team) if run else (asked, {}, None)
            config, budgets = team.gather((config, budgets))[0]
            if budgets:
                reward = reward if config.joint.reward == asked.joint.reward else REWARDS[config.joint.reward]
                _train(run, folder, config, budgets, split, corpus, device, reward, team)
            team.gather(None)
            responder = Responder.from_pretrained(folder, str(device))
            if team.leads:
                close_run(folder, responder, split, quiet)
    return responder


def _prepare(
    run: Run, asked: Config, split: Split, device: torch.device, team: Team
) -> tuple[Config, dict[StageName, Budget], TaggedCorpus | None]:
    """Check the command against the folder, and give a new run its untrained model."""
    parent = Responder.from_pretrained(asked.init, "cpu") if asked.init and run.record is None else None
    config, budgets = _plan(run, inherit(asked, parent) if parent else asked, split, device)
    if not budgets:
        logger.warning("This has already run. To train further, give a new --out with --set init=%s.", run.folder)
        return config, budgets, None
    run.check_order(next(iter(budgets)), from_trained=config.init is not None)
    # A run folder may be anyone's, so the name of code to import is never taken from one.
    if config.joint.reward not in (asked.joint.reward, *REWARDS):
        raise UserError(f"This run's reward is {config.joint.reward}. Give it again, as when the run began.")
    if run.record is not None:
        return config, budgets, None

    start: Responder | Pretrained | None = parent
    sample = some_of(split.train.bags, _BAGS_LOOKED_AT)
    if parent is None and config.generator.pretrained:
        start = open_pretrained(config.generator.pretrained, [bag.responses[0] for bag in sample])
    texts = [text for bag in sample for text in (bag.post, bag.responses[0])]
    language = get_language(config.language or detect_language(texts), config.tagger)
    corpus = tag_usable(split.train, language, config, "training")
    config = _settle(config, language, corpus, _hardware(device, team), start)
    run.start(asked, config, split.digests)
    build_responder(config, language, corpus, start).save(run.folder)
    return config, budgets, corpus


def _train(
    run: Run | None,
    folder: Path,
    config: Config,
    budgets: dict[StageName, Budget],
    split: Split,
    corpus: TaggedCorpus | None,
    device: torch.device,
    reward: Reward,
    team: Team,
) -> None:
    """Only the leader has the `run`."""
    responder = Responder.load(folder).to(device)
    with team.leader_first():
        corpus = corpus or tag_usable(split.train, responder.language, config, "training")
        examples, dev = _encode(responder, config, corpus, unseen_dev(split, responder.blueprint), team)
    with open_log(folder, config) if run else nullcontext(Unlogged()) as log, _collector_spared():
        monitor = Monitor(log, budgets)
        for stage, budget in budgets.items():
            if run:
                run.begin(stage, budget)
            Loop(STAGES[stage](responder, config, examples, dev, reward), budget, folder, monitor, team).train()
            if run:
                if stage == "predictor":
                    responder.save(folder / TWO_STAGE)
                run.finish(stage)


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
    config: Config,
    language: Language,
    corpus: TaggedCorpus,
    hardware: Hardware,
    start: Responder | Pretrained | None,
) -> Config:
    """`config` as a new run records it, with nothing left to choose."""
    found = {"language": language.name, "tagger": language.tagger}
    sources = {"data": _absolute(config.data), "dev": _absolute(config.dev)}
    plain = PLAIN_DEFAULTS if config.latent == "none" else {}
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


def _encode(
    responder: Responder, config: Config, corpus: TaggedCorpus, dev_bags: Sequence[Bag], team: Team
) -> tuple[Examples, DevSet]:
    dev = tag_usable(StoredBags.of(dev_bags), responder.language, config, "dev")
    replies, dev_replies = ((reply for bag in each.tagged for reply in bag.replies) for each in (corpus, dev))
    label = responder.predictor.labeller(replies, dev_replies, config) if responder.predictor else attrgetter("tags")
    encode = Encoder(responder.blueprint.vocabulary, config.generator.max_post_pieces, label)
    announce(responder, config, len(corpus.reply_words), len(dev.bags))
    return Examples.of(corpus, encode), DevSet(dev.bags, list(map(encode.whole, dev.tagged)), responder, team)


@contextmanager
def _collector_spared() -> Iterator[None]:
    """Or the garbage collector would go through the whole corpus again and again."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


@contextmanager
def _explaining_lack_of_room() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise UserError("The GPU ran out of memory. Run the same command with --set passes=2, or more.") from None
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
