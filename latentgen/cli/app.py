"""The `latentgen` command: its subcommands, and how a fault reaches the user."""

import atexit
import gc
import io
import logging
import sys

import typer

from latentgen.cli import (
    acts,
    chat,
    convert,
    evaluate,
    export,
    generate,
    inspect,
    ratings,
    score,
    serve,
    train,
    trouble,
)
from latentgen.cli.several import SeveralFiles
from latentgen.errors import UserError

app = typer.Typer(
    help="Train dialogue models whose replies follow latent patterns, and evaluate them honestly.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(cls=SeveralFiles)(train.train)
app.command()(generate.generate)
app.command(cls=SeveralFiles)(evaluate.evaluate)
app.command(cls=SeveralFiles)(score.score)
app.command()(convert.convert)
app.command()(inspect.inspect)
app.command()(export.export)
app.add_typer(ratings.app, name="ratings")
app.command()(serve.serve)
app.command()(chat.chat)
app.add_typer(acts.app, name="acts")
app.add_typer(trouble.app, name="trouble")


def main() -> None:
    # Imports and corpora make many objects that last. Searching them for cycles, as they grow and again at exit,
    # would take up to a third of a short command.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # JSON Lines are UTF-8 whatever the locale
    logging.basicConfig(format="%(message)s")
    try:
        app(prog_name="latentgen")
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
