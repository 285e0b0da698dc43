"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Columns = Annotated[
    str | None, Option(metavar="post=NAME,response=NAME", help="The corpus's columns, by name or number.")
]
Device = Annotated[str | None, Option(help="Such as cpu or cuda:1; a GPU if there is one.")]
Json = Annotated[bool, Option("--json", help="Print JSON Lines.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a self-contained page.")]
Seed = Annotated[int, Option(help="Seed for sampling, which only a model without a latent does.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")]
