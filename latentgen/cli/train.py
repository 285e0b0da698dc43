from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from latentgen.cli.options import Columns, Encoding, ReplyAs, Settings


def train(
    config: Annotated[Path | None, Argument(metavar="[CONFIG.yaml]", help="A file of settings.")] = None,
    data: Annotated[list[str] | None, Option(metavar="FILE...", help="The corpus; a demo corpus if not given.")] = None,
    dev: Annotated[
        list[str] | None, Option(metavar="FILE...", help="Posts to validate on; else some are held out.")
    ] = None,
    out: Annotated[str | None, Option(metavar="DIR", help="The run folder; a run that is there resumes.")] = None,
    minutes: Annotated[float | None, Option(help="Wall-clock budget for the stages together (default 10).")] = None,
    steps: Annotated[int | None, Option(help="Budget for each stage; the same seed then gives the same model.")] = None,
    epochs: Annotated[
        float | None, Option(metavar="N", help="Passes over the posts for each stage, such as 3 or 0.5.")
    ] = None,
    pretrained: Annotated[
        str | None,
        Option(
            metavar="NAME|none", help="A Hugging Face model to start from, by id or folder; none trains from scratch."
        ),
    ] = None,
    seed: Annotated[int | None, Option(help="Seed for the split, the weights and the batches.")] = None,
    latent: Annotated[
        str | None, Option(metavar="pos-sample|pos-generate|sentence|word|none", help="The kind of latent.")
    ] = None,
    stage: Annotated[str | None, Option(metavar="generator|predictor|joint", help="Run only this stage.")] = None,
    columns: Columns = None,
    encoding: Encoding = None,
    reply_as: ReplyAs = None,
    settings: Settings = None,
) -> None:
    """Train a model, resume a run, or give a finished one a larger budget."""
    from latentgen.config import parse_assignments, read_settings
    from latentgen.corpus.reading import parse_columns

    options = {"data": data or None, "dev": dev or None, "out": out, "minutes": minutes, "steps": steps, "seed": seed}
    options |= {"epochs": epochs, "pretrained": pretrained, "latent": latent, "stage": stage, "encoding": encoding}
    options |= {"reply_as": reply_as or None}
    given = {name: value for name, value in {**options, "columns": parse_columns(columns)}.items() if value is not None}
    # Checked before torch is imported, so that a misspelt setting fails at once.
    asked = read_settings(config, parse_assignments(settings or []) | given)

    from latentgen.training import pipeline

    pipeline.train(**asked.model_dump(exclude_unset=True))
