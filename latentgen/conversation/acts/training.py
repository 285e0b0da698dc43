"""`train_acts`: labelled utterances to a calibrated classifier."""

import logging
import os
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from latentgen.config import configure
from latentgen.conversation.acts.calibration import Calibration
from latentgen.conversation.acts.embeddings import Embedding, Pretrained, Subwords
from latentgen.conversation.acts.ngrams import NgramIndex
from latentgen.conversation.acts.plan import RECORD, TINY, Record, Stage, plan_stages
from latentgen.conversation.acts.settings import ActsConfig
from latentgen.conversation.acts.tagger import ActTagger, Description
from latentgen.conversation.acts.task import VoterTask
from latentgen.conversation.acts.taxonomy import STARTER
from latentgen.conversation.acts.utterances import Utterance, read_utterances
from latentgen.conversation.private_details import without_private_details
from latentgen.corpus.columns import listed
from latentgen.errors import UserError
from latentgen.files.text import StrPath, local_path
from latentgen.nn.hardware import choose_device
from latentgen.nn.pretrained import architecture_of
from latentgen.training.engine.checkpoint import drop_checkpoint
from latentgen.training.engine.folder import claim_folder, explaining_lack_of_room
from latentgen.training.engine.log import Log
from latentgen.training.engine.loop import Loop
from latentgen.training.engine.monitor import Monitor, showing_progress

logger = logging.getLogger(__name__)

_MOST_LABELS = 1000


def train_acts(
    data: Any = None,
    *,
    dev: Any = None,
    out: StrPath = "runs/acts",
    quiet: bool = False,
    encoding: str | None = None,
    **settings: Any,
) -> ActTagger:
    """Train a classifier in the folder `out`, or resume the run that is there, and return it.

    `data` and `dev` are files, a `datasets.Dataset` or a list of rows such as {"text": "Hello", "act": "OC"}.
    With no data, it trains on the starter set. `settings` are those of `ActsConfig`.
    """
    config = configure(ActsConfig(), settings)
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise UserError("A classifier trains in one process. Start it without torchrun or accelerate launch.")
    device, folder = choose_device(config.device), local_path(out)
    with showing_progress(not quiet):
        read = partial(read_utterances, columns=config.columns, encoding=encoding)
        rows = read_utterances([*STARTER.values()]) if data is None else read(data)
        labels = _count_labels(rows)
        dev_rows = [] if dev is None else _with_labels(read(dev), labels)
        if len(rows) < TINY and config.ngrams and config.subwords is None:
            config = configure(config, {"subwords": False})  # it would only guess, and with confidence
        _warn_of_waste(rows, dev_rows, config)
        gpus = [device] if device.type == "cuda" else []
        with explaining_lack_of_room("Keep fewer layers."), claim_folder(folder, RECORD), torch.random.fork_rng(gpus):
            record = Record.open(folder, config, rows, dev_rows)
            first, refits = plan_stages(rows, dev_rows, config)
            if record.finished:
                tagger = ActTagger.load(folder)
            else:
                tagger = _build(first[0].train, config)
                record.save(folder)
                tagger.save(folder)
                record.finish(folder, "building", 0.0)  # a slow download must not use up the budget
            record.settings = config
            _train(tagger.place(device), record, folder, first, refits)
        logger.info("The model is in %s. Try: latentgen acts tag %s TEXT", folder, folder)
    return tagger.eval()


def _count_labels(rows: Sequence[Utterance]) -> dict[str, int]:
    counts = Counter(row.act for row in rows)
    if len(counts) < 2:
        raise UserError(f"Every utterance has the label {listed(list(counts))}. A classifier needs two or more.")
    if len(counts) > _MOST_LABELS:
        raise UserError(
            f"The data has {len(counts):,} labels ({listed(list(counts))}), and the limit is {_MOST_LABELS:,}.\n"
            "If that is the wrong column, name the right one with --columns act=NAME."
        )
    return dict(sorted(counts.items()))


def _with_labels(dev: Sequence[Utterance], labels: dict[str, int]) -> list[Utterance]:
    kept = [row for row in dev if row.act in labels]
    unknown = listed(sorted({row.act for row in dev}.difference(labels)))
    if not kept:
        raise UserError(f"The labels in --dev ({unknown}) are not those in --data ({listed(list(labels))}).")
    if unknown:
        logger.warning("Warning: left out the dev rows labelled %s, since no training row is.", unknown)
    return kept


def _warn_of_waste(rows: Sequence[Utterance], dev: Sequence[Utterance], config: ActsConfig) -> None:
    if dev and set(dev) <= set(rows):  # some overlap is natural: people say "yes" in every set
        logger.warning("Warning: every dev row is also a training row, so confidences will be too high.")
    if config.window > 1 and not any(row.context for row in rows):
        logger.warning("Warning: the data has no dialogue column, so %s has no context to read.", config.architecture)


def _build(rows: Sequence[Utterance], config: ActsConfig) -> ActTagger:
    """An untrained classifier, with these rows' label counts, and the n-grams and subwords of their public text."""
    labels = _count_labels(rows)
    logger.info(
        "Training on %s utterances with %d labels: %s.", f"{len(rows):,}", len(labels), " + ".join(config.voters)
    )
    torch.manual_seed(config.seed)
    distinct = [[text] for text in dict.fromkeys(row.text for row in rows)]
    texts = [text for each in without_private_details(distinct, lambda _: " ") for text in each.values()]
    backbone = None
    embeddings: dict[str, Embedding] = {}
    if config.encoder:
        longest = config.max_pieces * config.window
        embeddings["pretrained"] = pretrained = Pretrained.download(config.encoder, config.layers, longest)
        backbone = architecture_of(pretrained.model.config.to_dict())
    if "subwords" in config.voters:
        embeddings["subwords"] = Subwords.learn(texts, config.width)
    index = NgramIndex.learn(texts)
    return ActTagger(
        Description(labels=labels, settings=config, ngrams=len(index), backbone=backbone), index, embeddings
    )


def _train(tagger: ActTagger, record: Record, folder: Path, first: list[Stage], refits: list[Stage]) -> None:
    for name in record.finished:
        drop_checkpoint(folder, name)  # which a kill may have left
    left = [stage for stage in first + refits if stage.name not in record.finished]
    for number, stage in enumerate(left):
        if stage.refits and record.calibration is None:
            _calibrate(tagger, record, folder, first[0].dev)
        started = time.monotonic()
        task = VoterTask(tagger, stage, record.settings)
        budgets = record.budgets(left[number:])
        loop = Loop(task, budgets[stage.name], folder, Monitor(Log(folder, None), budgets))
        earlier = loop.cursor.seconds
        loop.train()
        record.finish(folder, stage.name, earlier + time.monotonic() - started)
        drop_checkpoint(folder, stage.name)
    if tagger.description.calibration is None:
        if record.calibration is None:
            _calibrate(tagger, record, folder, first[0].dev)
        tagger.description = tagger.description.model_copy(update={"calibration": record.calibration})
        tagger.save_description(folder)


def _calibrate(tagger: ActTagger, record: Record, folder: Path, dev: Sequence[Utterance]) -> None:
    record.calibration = Calibration.unfitted(list(tagger.voters))
    if dev:
        votes, truth = tagger.eval().votes(dev), np.array([tagger.labels.index(row.act) for row in dev])
        record.calibration = Calibration.fit(votes, truth).favouring(
            record.settings.favour, votes, truth, tagger.counts
        )
        right = record.calibration.choose(record.calibration.probabilities(votes), tagger.counts) == truth
        logger.info("Calibrated on %s dev utterances, with accuracy %.3f.", f"{len(dev):,}", right.mean())
    else:
        logger.info("There are too few rows to hold any out, so confidences are not calibrated. Give --dev.")
    record.save(folder)
