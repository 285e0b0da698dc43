"""`latentgen.train`: a corpus through every stage to a model."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from latentgen import storage
from latentgen.config import Config, configure
from latentgen.corpus.examples import encode_bag
from latentgen.errors import UserError
from latentgen.models.hardware import choose_device, has_fast_bf16
from latentgen.responder import Responder
from latentgen.text.languages import detect_language, get_language
from latentgen.training.budget import DEFAULT_MINUTES, DEMO_MINUTES, plan_budgets
from latentgen.training.building import build_responder, inherit
from latentgen.training.closing import close_run
from latentgen.training.data import Split, demo_corpus, read_split, tag_usable
from latentgen.training.log import check_trackers, open_log
from latentgen.training.loop import Loop
from latentgen.training.monitor import Monitor, announce, showing_progress
from latentgen.training.run import TWO_STAGE, Run
from latentgen.training.settings import gather_settings
from latentgen.training.sizing import choose_sizes
from latentgen.training.stages import STAGES
from latentgen.training.validation import DevSet


def train(
    config: str | Path | None = None, *, data: Any = None, dev: Any = None, quiet: bool = False, **settings: Any
) -> Responder:
    """Train a model in the folder `out`, or resume the run that is there, and return the model.

    `config` is a YAML file of settings, and keyword arguments override it: `minutes=10`, `generator={"width": 256}`.
    `data` and `dev` are files, Hub names, a `datasets.Dataset` or a list of rows.
    """
    names = {name: _source_names(source) for name, source in (("data", data), ("dev", dev)) if source is not None}
    asked = gather_settings(config, settings | names)
    device = choose_device(asked.device)
    check_trackers(asked.trackers)
    with showing_progress(not quiet):
        demo = data is None and not asked.data
        if asked.minutes is None and asked.steps is None:
            asked = configure(asked, {"minutes": DEMO_MINUTES if demo else DEFAULT_MINUTES})
        sources = [demo_corpus(asked.language or "zh")] if demo else asked.data or data
        split = read_split(sources, asked.dev or dev, asked)
        folder = Path(asked.out or Path("runs") / _run_name(asked, demo)).expanduser()
        with _explaining_a_full_disk(), Run.claim(folder) as run, torch.random.fork_rng(devices=[]):
            _train(run, asked, split, device)
            responder = Responder.from_pretrained(folder, str(device))
            close_run(folder, responder, split, quiet)
    return responder


def _train(run: Run, asked: Config, split: Split, device: torch.device) -> None:
    fresh = run.record is None or not (run.record.budgets or (run.folder / storage.WEIGHTS).exists())
    parent = Responder.from_pretrained(asked.init, "cpu") if asked.init and fresh else None
    config = run.record.config if run.record else inherit(asked, parent) if parent else asked
    precision = asked.precision or ("bf16" if has_fast_bf16(device) else "fp32")
    this_command = asked.model_dump(include={"stage", "minutes", "steps", "save_every", "trackers"})
    config = configure(config, this_command | {"precision": precision})
    budgets = plan_budgets(config)
    run.check(asked, split.digests, budgets)
    budgets = {stage: budget for stage, budget in budgets.items() if stage not in run.finished}
    if not budgets:
        return
    run.check_order(next(iter(budgets)), from_trained=config.init is not None)

    language = get_language(config.language or detect_language([bag.post for bag in split.train]), config.tagger)
    bags, tagged = tag_usable(split.train, language, config, "training")
    dev_bags, dev_tagged = tag_usable(split.dev, language, config, "dev")
    if run.record is None:
        found = {"language": language.name, "tagger": language.tagger, "data": _absolute(config.data)}
        found["dev"] = _absolute(config.dev)
        config = configure(Config(), language.defaults, config.model_dump(exclude_unset=True), found)
        config = choose_sizes(config, tagged, device)
        run.start(asked, config, split.digests)
    if fresh:
        build_responder(config, language, bags, tagged, parent).save(run.folder)
    responder = Responder.load(run.folder).to(device)

    vocabulary, limit = responder.blueprint.vocabulary, config.generator.max_post_pieces
    examples = [example for bag in tagged for example in encode_bag(bag, vocabulary, limit)]
    dev = DevSet(dev_bags, [encode_bag(bag, vocabulary, limit) for bag in dev_tagged], language)
    announce(responder, config, examples, len(dev_bags))
    with open_log(run.folder, config) as log:
        monitor = Monitor(log, budgets)
        for stage, budget in budgets.items():
            run.begin(stage, budget)
            Loop(STAGES[stage](responder, config, examples, dev), budget, run, monitor).train()
            if stage == "predictor":
                responder.save(run.folder / TWO_STAGE)
            run.finish(stage)


@contextmanager
def _explaining_a_full_disk() -> Iterator[None]:
    try:
        yield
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
