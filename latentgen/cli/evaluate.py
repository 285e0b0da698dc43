from typing import Annotated

from typer import Argument, Option

from latentgen.cli.options import (
    Columns,
    Device,
    Encoding,
    Json,
    Judge,
    NoJudge,
    PerPost,
    ReplyAs,
    Report,
    Seed,
    Settings,
    Table,
)


def evaluate(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Later models are compared with the first.")],
    data: Annotated[list[str], Option(metavar="FILE...", help="Test posts with their references.")],
    n: Annotated[int, Option("-n", help="Candidates for each post.")] = 5,
    train: Annotated[
        list[str] | None, Option(metavar="FILE...", help="For the retrieval control, if the training data has moved.")
    ] = None,
    unit: Annotated[str, Option(metavar="word|char|given", help="What the measures count.")] = "word",
    judge: Judge = None,
    no_judge: NoJudge = False,
    report: Report = None,
    table: Table = None,
    per_post: PerPost = None,
    seed: Seed = 0,
    as_json: Json = False,
    columns: Columns = None,
    encoding: Encoding = None,
    reply_as: ReplyAs = None,
    device: Device = None,
    settings: Settings = None,
) -> None:
    """Score models on a test set, beside the controls."""
    from latentgen import evaluation
    from latentgen.config import parse_assignments
    from latentgen.corpus.reading import parse_columns
    from latentgen.reports.terminal import print_scorecard, print_scores_on_error

    with print_scores_on_error(as_json=as_json):
        scorecard = evaluation.evaluate(
            models,
            data,
            n,
            train=train,
            columns=parse_columns(columns),
            encoding=encoding,
            reply_as=reply_as,
            unit=unit,
            seed=seed,
            settings=parse_assignments(settings or []),
            device=device,
            judge=judge,
            no_judge=no_judge,
            report=report,
            table=table,
            per_post=per_post,
        )
    print_scorecard(scorecard, as_json=as_json)
