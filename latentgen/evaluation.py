"""`latentgen.evaluate`: models answer a test set, and are scored beside the controls."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from latentgen.config import Config
from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_bags, read_test_set
from latentgen.corpus.speakers import ReplyAs
from latentgen.corpus.splitting import without_posts
from latentgen.errors import UserError
from latentgen.metrics.units import Splitter
from latentgen.reports.outputs import Outputs
from latentgen.reports.scorecard import Scorecard, build_scorecard
from latentgen.responder import Responder
from latentgen.scoring import load_judging
from latentgen.storage.folder import CARD, find_model
from latentgen.training.engine.log import LOG, read_log
from latentgen.training.run import find_record

logger = logging.getLogger(__name__)


def evaluate(
    models: str | Path | Sequence[str | Path],
    data: Any,
    n: int = 5,
    *,
    train: Any = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    reply_as: ReplyAs = None,
    unit: str = "word",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    device: str | None = None,
    report: str | Path | None = None,
    judge: str | Path | None = None,
    no_judge: bool = False,
    table: str | Path | None = None,
    per_post: str | Path | None = None,
) -> Scorecard:
    """Score each model's `n` candidates for the posts of `data`. Later models are compared with the first.

    `train` is the corpus for the retrieval control: by default the first model's, if its files are still there.
    `reply_as`, `judge`, `no_judge`, `report`, `table` and `per_post` are as in `latentgen.score`.
    """
    names = [models] if isinstance(models, str | Path) else models
    folders = {os.fspath(name): find_model(name) for name in names}
    record = find_record(next(iter(folders.values()))) if folders and not train else None
    run = record.config if record else None
    outputs = Outputs(report, table, per_post)
    own_files = [folder / name for folder in [*map(Path, folders), *folders.values()] for name in (LOG, CARD)]
    outputs.check(inputs=[data, train, run and run.data, own_files])
    responders = {name: Responder.from_pretrained(folder, device) for name, folder in folders.items()}
    languages = {responder.language.name for responder in responders.values()}
    if len(languages) != 1:
        raise UserError(f"Give one or more models of one language. These have: {', '.join(sorted(languages))}.")
    language = next(iter(responders.values())).language
    Splitter(language, unit)  # a misspelt unit fails now, not after all the decoding
    bags = read_test_set(data, columns, encoding, reply_as)
    training = read_bags(train, columns, encoding, reply_as) if train else _training_bags(run)
    judging = load_judging(language.name, judge, no_judge, device, with_bertscore=True, every_post=per_post is not None)

    systems = {
        name: list(model.generate_many(bags, n, seed=seed, settings=settings)) for name, model in responders.items()
    }
    scorecard = build_scorecard(
        systems, bags, language, training=without_posts(training, bags), unit=unit, judging=judging
    )
    for name, responder in responders.items():
        if seen := len(bags) - len(responder.blueprint.unseen(bags)):
            scorecard.warnings.append(
                f"{seen:,} of the {len(bags):,} test posts were in the training data of {name}, "
                "which inflates its scores."
            )
    logs = None if report is None else {name: read_log(Path(name)) for name in systems}
    outputs.write(scorecard, logs)
    return scorecard


def _training_bags(run: Config | None) -> list[Bag]:
    if run is None or not run.data or not all(Path(source).exists() for source in run.data):
        return []
    try:
        return read_bags(run.data, run.columns, run.encoding, run.reply_as)
    except UserError as error:
        logger.warning("There is no retrieval control, because the training data is no longer readable. %s", error)
        return []
