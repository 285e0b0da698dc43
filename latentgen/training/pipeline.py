"""`latentgen.train`: a corpus through every stage to a model."""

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

from latentgen.config import Config, configure
from latentgen.corpus.bags import Bag
from latentgen.corpus.examples import Encoder, Examples
from latentgen.corpus.stored import StoredBags
from latentgen.corpus.tagged import TaggedCorpus
from latentgen.files.text import local_path
from latentgen.models.hardware import choose_device
from latentgen.responder import Responder
from latentgen.training.budget import DEFAULT_MINUTES, DEMO_MINUTES
from latentgen.training.closing import close_run
from latentgen.training.data import Split, demo_corpus, masked, read_split, tag_usable, unseen_dev
from latentgen.training.folder import TWO_STAGE, explaining_lack_of_room
from latentgen.training.log import Unlogged, check_trackers, open_log
from latentgen.training.loop import Loop
from latentgen.training.monitor import Monitor, showing_progress
from latentgen.training.preparation import Prepared, prepare
from latentgen.training.rewards import REWARDS, Reward, find_reward, keeping_name, name_of
from latentgen.training.run import Run
from latentgen.training.settings import gather_settings
from latentgen.training.stages import STAGES
from latentgen.training.team import Team, join_team
from latentgen.training.validation import DevSet

logger = logging.getLogger(__name__)

_MORE_PASSES = "Run the same command with --set passes=2, or more."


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
        with explaining_lack_of_room(_MORE_PASSES), claim as run, torch.random.fork_rng(gpus):
            prepared = prepare(run, asked, split, device, team) if run else Prepared(asked, {})
            prepared = Prepared(*team.gather(prepared[:2])[0], prepared.corpus)
            if (name := prepared.config.joint.reward) != asked.joint.reward and prepared.budgets:
                reward = REWARDS.get(name, reward)  # a fingerprint may differ between processes
            if prepared.budgets:
                with keeping_name(reward):
                    _train(run, folder, prepared, split, device, reward, team)
            team.gather(None)
            responder = Responder.from_pretrained(folder, str(device))
            if team.leads:
                close_run(folder, responder, split, quiet)
    return responder


def _train(
    run: Run | None,
    folder: Path,
    prepared: Prepared,
    split: Split,
    device: torch.device,
    reward: Reward,
    team: Team,
) -> None:
    """Only the leader has the `run`."""
    (config, budgets, corpus), responder = prepared, Responder.load(folder).to(device)
    with team.leader_first():
        corpus = corpus or tag_usable(
            masked(split.train, responder.blueprint.masker), responder.language, config, "training"
        )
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


def _encode(
    responder: Responder, config: Config, corpus: TaggedCorpus, dev_bags: Sequence[Bag], team: Team
) -> tuple[Examples, DevSet]:
    dev = tag_usable(StoredBags.of(dev_bags), responder.language, config, "dev")
    replies, dev_replies = ((reply for bag in each.tagged for reply in bag.replies) for each in (corpus, dev))
    label = responder.predictor.labeller(replies, dev_replies, config) if responder.predictor else attrgetter("tags")
    encode = Encoder(responder.blueprint.vocabulary, config.generator.max_post_pieces, label)
    _announce(responder, config, len(corpus.reply_words), len(dev.bags))
    return Examples.of(corpus, encode), DevSet(dev.bags, list(map(encode.whole, dev.tagged)), responder, team)


@contextmanager
def _collector_spared() -> Iterator[None]:
    """Or the garbage collector would go through the whole corpus again and again."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _source_names(source: Any) -> list[str]:
    """The files or Hub names that `source` gives; none if it holds the rows themselves."""
    sources = source if isinstance(source, list | tuple) else [source]
    return list(map(os.fspath, sources)) if all(isinstance(each, str | os.PathLike) for each in sources) else []


def _run_name(config: Config, demo: bool) -> str:
    if demo:
        name = f"demo-{config.language or 'zh'}"
    else:
        name = re.sub(r"[^\w-]+", "-", Path(config.data[0]).name.partition(".")[0]) if config.data else ""
    return (name or "model") + ("" if config.latent == Config().latent else f"-{config.latent}")


def _announce(responder: Responder, config: Config, pairs: int, dev_posts: int) -> None:
    blueprint = responder.blueprint
    millions = sum(parameter.numel() for parameter in responder.parameters()) / 1e6
    shape = f"width {config.generator.width}, {config.generator.layers} layers a side"
    logger.info(
        f"Training on {pairs:,} pairs in {config.language}, with {dev_posts:,} posts held out, "
        f"on {responder.generator.device} in {config.precision}.\n"
        f"Model: {millions:.1f}M parameters, {config.generator.pretrained or shape}, "
        f"{len(blueprint.vocabulary):,} pieces, {len(blueprint.candidates):,} candidate latents."
    )
