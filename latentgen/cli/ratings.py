from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from latentgen.cli.options import Columns, Encoding, Json
from latentgen.cli.score import Hypotheses, Posts
from latentgen.cli.several import SeveralFiles

app = typer.Typer(help="Blind sheets for people to rate replies.", no_args_is_help=True, rich_markup_mode=None)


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
