from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from latentgen.cli.options import Columns, Encoding, Json, Report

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
    refs: Annotated[list[Path], Option(metavar="FILE...", help="A corpus, or line-aligned reference files.")],
    posts: Posts = None,
    unit: Annotated[
        str, Option(metavar="word|char|given", help="What is counted; 'given' keeps the texts' own segmentation.")
    ] = "word",
    language: Annotated[
        str | None, Option(metavar="zh|en|given", help="By default it is found from the references.")
    ] = None,
    tagger: Annotated[
        str | None, Option(metavar="jieba|rjieba", help="The Chinese tagger that the patterns came from.")
    ] = None,
    columns: Columns = None,
    encoding: Encoding = None,
    train: Annotated[
        list[Path] | None, Option(metavar="FILE...", help="The training corpus, for the retrieval control.")
    ] = None,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Score any system's replies, beside controls that show what the scores are worth."""
    from latentgen.corpus.reading import parse_columns
    from latentgen.reports import scoring
    from latentgen.reports.page import write_report
    from latentgen.reports.terminal import print_scorecard

    scorecard = scoring.score(
        hypotheses,
        refs,
        posts=posts,
        unit=unit,
        language=language,
        tagger=tagger,
        columns=parse_columns(columns),
        encoding=encoding,
        train=train,
    )
    print_scorecard(scorecard, as_json=as_json)
    if report:  # after the scores, so that they are not lost if it cannot be written
        write_report(report, scorecard)
