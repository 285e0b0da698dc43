"""`latentgen.train`: a corpus through every stage to a model."""

import gc
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from latentgen.config import Config, configure, read_settings
from latentgen.corpus.examples import Encoder, Examples
from latentgen.corpus.stored import StoredBags
from latentgen.files.text import local_path
from latentgen.model import Model
from latentgen.nn.hardware import choose_device
from latentgen.responder import Responder
from latentgen.runtimes.sessions import choose_runtime
from latentgen.storage.folder import load_model
from latentgen.training.engine.distributed import DistributedContext, init_distributed
from latentgen.training.engine.folder import explaining_lack_of_room
from latentgen.training.engine.log import check_trackers
from latentgen.training.engine.loop import Loop
from latentgen.training.engine.monitor import Monitor, showing_progress
from latentgen.training.rewards import REWARDS, Reward, find_reward, keeping_name, name_of
from latentgen.training.roles import Follower, take_role
from latentgen.training.setup.data import (
    Split,
    demo_corpus,
    masked,
    read_split,
    tag_usable,
    unseen_dev,
    without_speakers,
)
from latentgen.training.setup.preparation import Prepared
from latentgen.training.setup.settings import for_command
from latentgen.training.stages import STAGES
from latentgen.training.validation import DevSet

logger = logging.getLogger(__name__)

_MORE_PASSES = "Run the same command with --set passes=2, or more."


@torch.enable_grad()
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
    asked = read_settings(config, settings | names)
    if reward is not None:
        asked = configure(asked, {"joint.reward": name_of(reward) if callable(reward) else reward})
    reward = reward if callable(reward) else find_reward(asked.joint.reward)
    check_trackers(asked.trackers)
    chosen = choose_device(asked.device)
    choose_runtime(None, chosen)  # a mistyped one is refused now, not after training
    with init_distributed(chosen) as (processes, device), showing_progress(processes.is_main and not quiet):
        return _run(asked, data, dev, reward, quiet, device, processes)


def _run(
    asked: Config, data: Any, dev: Any, reward: Reward, quiet: bool, device: torch.device, processes: DistributedContext
) -> Responder:
    demo = data is None and not asked.data
    asked = for_command(asked, demo)
    sources = [demo_corpus(asked.language or "zh")] if demo else asked.data or data
    with processes.main_first():
        split = read_split(sources, asked.dev or dev, asked)
    folder = local_path(asked.out or Path("runs") / _run_name(asked, demo))
    asked = without_speakers(asked, split.speakers)
    if not (asked.out or folder.exists()):  # the report shows the folder's name
        folder = Path("runs") / _run_name(asked, demo)
    gpus = [device] if device.type == "cuda" else []
    with explaining_lack_of_room(_MORE_PASSES), take_role(folder, processes) as role, torch.random.fork_rng(gpus):
        prepared = role.prepare(asked, split._replace(is_demo=demo), device)
        if prepared.budgets:
            if (name := prepared.config.joint.reward) != asked.joint.reward:
                reward = REWARDS.get(name, reward)  # a fingerprint may differ between processes
            with keeping_name(reward):
                _train(role, prepared, split, device, reward)
        processes.gather(None)
        gc.collect()  # or a large model might be in memory twice
        responder = Responder.from_pretrained(folder, str(device))
        role.report(responder, split, quiet)
    return responder


def _train(role: Follower, prepared: Prepared, split: Split, device: torch.device, reward: Reward) -> None:
    (config, budgets, corpus), model = prepared, load_model(role.folder).place(device, prepared.config.precision)
    responder, blueprint, language = Responder(model), model.blueprint, model.blueprint.language
    with role.processes.main_first():
        corpus = corpus or tag_usable(masked(split.train, split.masker(blueprint)), language, config, "training")
        held_out = tag_usable(StoredBags.of(unseen_dev(split, blueprint)), language, config, "dev")
        replies, dev_replies = ((reply for bag in each.tagged for reply in bag.replies) for each in (corpus, held_out))
        label = blueprint.latent.labeller(replies, dev_replies, config)
        encode = Encoder(blueprint.tokenizer, config.generator.max_post_pieces, label)
        _announce(model, config, len(corpus.reply_words), len(held_out.bags))
        examples = Examples.of(corpus, encode)
        dev = DevSet(held_out.bags, list(map(encode.whole, held_out.tagged)), responder, role.processes)
    with role.open_log(config) as log, _frozen_gc():
        monitor = Monitor(log, budgets)
        for stage, budget in budgets.items():
            with role.recording(stage, budget, model):
                task = STAGES[stage](responder, config, examples, dev, reward)
                Loop(task, budget, role.folder, monitor, role.processes).train()
                del task  # with its optimizers' state


@contextmanager
def _frozen_gc() -> Iterator[None]:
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


def _announce(model: Model, config: Config, pairs: int, dev_posts: int) -> None:
    blueprint, millions = model.blueprint, sum(parameter.numel() for parameter in model.parameters()) / 1e6
    logger.info(
        f"Training on {pairs:,} pairs in {config.language}, with {dev_posts:,} posts held out, "
        f"on {model.device} in {config.precision}.\n"
        f"Model: {millions:.1f}M parameters, {model.generator.description}, "
        f"{len(blueprint.tokenizer):,} tokens, {len(blueprint.latent.candidates):,} candidate latents."
    )
