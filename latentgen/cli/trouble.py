from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from latentgen.cli.options import Encoding, Json

app = typer.Typer(help="Find the turns that a system misunderstood.", no_args_is_help=True, rich_markup_mode=None)

Data = Annotated[
    str, Option(metavar="FILE", help="CSV or JSON Lines with dialogue, turn, question, system, user and problem.")
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="Fixes the folds.")]


@app.command()
def study(data: Data, seed: Seed = 0, as_json: Json = False, encoding: Encoding = None) -> None:
    """Cross-validate RIPPER and IB1-IG on eight tasks, beside two baselines, and print the learned rules."""
    from functools import partial

    from rich.progress import track

    from latentgen.conversation.trouble.study import study_trouble
    from latentgen.conversation.trouble.terminal import print_study, study_rows
    from latentgen.reports.console import open_console, print_json_lines

    console = open_console(stderr=True)
    progress = partial(track, description="Tasks", console=console, transient=True) if console.is_terminal else iter
    found = study_trouble(data, seed=seed, encoding=encoding, progress=progress)
    if as_json:
        print_json_lines(study_rows(found), [])
    else:
        print_study(found)


@app.command()
def train(
    data: Data,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    seed: Seed = 0,
    encoding: Encoding = None,
) -> None:
    """Train a calibrated detector on a labelled log."""
    from latentgen.conversation.trouble.terminal import print_validation
    from latentgen.conversation.trouble.training import train_trouble

    print_validation(train_trouble(data, out, seed=seed, encoding=encoding))
    typer.echo(f"Saved. Next: latentgen trouble detect {out} --input FILE", err=True)


@app.command()
def detect(
    model: Annotated[Path, Argument(help="The folder that `trouble train` wrote.", show_default=False)],
    log: Annotated[str, Option("--input", metavar="FILE", help="A log of turns, which needs no labels.")],
    as_json: Json = False,
    encoding: Encoding = None,
) -> None:
    """Judge each turn of a log, with the next turn in view where there is one."""
    from latentgen.conversation.trouble.detector import TroubleDetector
    from latentgen.conversation.trouble.logs import read_turns
    from latentgen.conversation.trouble.terminal import print_verdicts
    from latentgen.reports.console import print_json_lines, print_warnings

    detector, turns = TroubleDetector.from_pretrained(model), read_turns(log, encoding=encoding)
    verdicts = detector.detect(turns)
    if as_json:
        print_json_lines([verdict._asdict() for verdict in verdicts], [])
    else:
        print_verdicts(turns, verdicts)
    if rough := sum(not verdict.familiar for verdict in verdicts):
        warning = f"in {rough:,} of {len(turns):,} turns the system's words are new to this detector"
        print_warnings([f"{warning}, so it judged them roughly. Train it on this system's logs."], stderr=True)
