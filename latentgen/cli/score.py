from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from latentgen.cli.options import (
    Columns,
    Device,
    Encoding,
    Json,
    Judge,
    Language,
    NoJudge,
    PerPost,
    ReplyAs,
    Report,
    Table,
)

Hypotheses = Annotated[
    list[Path],
    Argument(
        help="A file for each system: one reply a line, a table with `response`, or the output of `generate --json`.",
        show_default=False,
    ),
]
Posts = Annotated[Path | None, Option(metavar="FILE", help="The posts, one a line, if the other files lack them.")]


def score(
    hypotheses: Hypotheses,
    refs: Annotated[
        list[Path] | None,
        Option(metavar="FILE...", help="A corpus, or line-aligned reference files. Some measures need none."),
    ] = None,
    posts: Posts = None,
    unit: Annotated[
        str, Option(metavar="word|char|given", help="What is counted; 'given' keeps the texts' own segmentation.")
    ] = "word",
    language: Language = None,
    tagger: Annotated[
        str | None, Option(metavar="jieba|rjieba", help="The Chinese tagger that the patterns came from.")
    ] = None,
    columns: Columns = None,
    encoding: Encoding = None,
    reply_as: ReplyAs = None,
    train: Annotated[
        list[Path] | None, Option(metavar="FILE...", help="The training corpus, for the retrieval control.")
    ] = None,
    judge: Judge = None,
    no_judge: NoJudge = False,
    device: Device = None,
    report: Report = None,
    table: Table = None,
    per_post: PerPost = None,
    as_json: Json = False,
) -> None:
    """Score any system's replies, beside controls that show what the scores are worth."""
    from latentgen import scoring
    from latentgen.corpus.reading import parse_columns
    from latentgen.reports.terminal import print_scorecard, print_scores_on_error

    with print_scores_on_error(as_json=as_json):
        scorecard = scoring.score(
            hypotheses,
            refs or None,
            posts=posts,
            unit=unit,
            language=language,
            tagger=tagger,
            columns=parse_columns(columns),
            encoding=encoding,
            reply_as=reply_as,
            train=train,
            judge=judge,
            no_judge=no_judge,
            device=device,
            report=report,
            table=table,
            per_post=per_post,
        )
    print_scorecard(scorecard, as_json=as_json)
