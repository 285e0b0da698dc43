import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from latentgen.cli.options import Columns, Device, Encoding, Json, Judge, Language, NoJudge, ReplyAs
from latentgen.cli.score import Hypotheses, Posts
from latentgen.cli.several import SeveralFiles

app = typer.Typer(
    help="Blind sheets for people to rate replies, and how well the measures agree with ratings.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command(cls=SeveralFiles)
def export(
    hypotheses: Hypotheses,
    out: Annotated[Path, Option(metavar="FILE", help="The sheet: .csv or .xlsx.")] = Path("ratings.csv"),
    key: Annotated[Path | None, Option(metavar="FILE", help="The key. By default SHEET.key.json.")] = None,
    refs: Annotated[
        list[Path] | None, Option(metavar="FILE...", help="The references, as `score` takes them, for their posts.")
    ] = None,
    posts: Posts = None,
    columns: Columns = None,
    encoding: Encoding = None,
    reply_as: ReplyAs = None,
    human: Annotated[bool, Option("--human", help="Mix in each post's first reference as a system.")] = False,
    sample: Annotated[int, Option(min=1, metavar="N", help="How many posts to draw.")] = 100,
    seed: Annotated[int, Option(metavar="N", help="Fixes the draw and the shuffle.")] = 0,
) -> None:
    """Write a shuffled sheet that hides who wrote each reply, and its key."""
    from latentgen.corpus.reading import parse_columns
    from latentgen.reports.ratings.export import export_sheet

    key = key or out.parent / f"{out.stem}.key.json"
    written = export_sheet(
        hypotheses,
        out,
        key,
        refs=refs or (),
        posts=posts,
        columns=parse_columns(columns),
        encoding=encoding,
        reply_as=reply_as,
        human=human,
        sample=sample,
        seed=seed,
    )
    typer.echo(
        f"Wrote {len(written.items)} replies to {out}. Give each rater a copy, to fill in from 1 (worst) to 5 (best).\n"
        f"Keep {key} from them. Then: latentgen ratings summarize SHEET... --key {key}",
        err=True,
    )


@app.command()
def summarize(
    sheets: Annotated[list[Path], Argument(help="The filled-in sheets, one for each rater.", show_default=False)],
    key: Annotated[Path, Option(metavar="FILE", help="The key that `ratings export` wrote.")],
    as_json: Json = False,
    encoding: Encoding = None,
) -> None:
    """Give each system's mean ratings with intervals, and the raters' agreement."""
    from latentgen.reports.ratings import summary

    summary.print_summary(summary.summarize(sheets, key, encoding), as_json=as_json)


@app.command()
def correlate(
    files: Annotated[
        list[Path],
        Argument(help="Records with post, response and rating, and perhaps context and reference.", show_default=False),
    ],
    judge: Judge = None,
    no_judge: NoJudge = False,
    device: Device = None,
    language: Language = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Give each measure's Spearman correlation with the ratings, for each file and on average."""
    from latentgen.correlating import correlate_files
    from latentgen.reports.ratings.correlations import print_correlations

    results = correlate_files(
        files, language=language, encoding=encoding, judge=judge, no_judge=no_judge, device=device
    )
    for result in results:
        print_correlations(result, as_json=as_json)
        sys.stdout.flush()  # the next file may take minutes
