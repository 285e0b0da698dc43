"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

Columns = Annotated[
    str | None, Option(metavar="post=NAME,response=NAME", help="The corpus's columns, by name or number.")
]
Device = Annotated[str | None, Option(help="Such as cpu or cuda:1; a GPU if there is one.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Of files that are not Unicode, such as gbk or cp1250; else detected.")
]
Json = Annotated[bool, Option("--json", help="Print JSON Lines.")]
Judge = Annotated[
    str | None, Option(metavar="NAME", help="A model to judge sense and fluency, by id or folder; else the default.")
]
NoJudge = Annotated[bool, Option("--no-judge", help="Leave out sense, fluency and BERTScore, which need models.")]
Language = Annotated[str | None, Option(metavar="zh|en|given", help="By default it is found from the texts.")]
PerPost = Annotated[
    Path | None, Option(metavar="FILE.jsonl", help="Also write each reply's scores, and judge every reply.")
]
Table = Annotated[Path | None, Option(metavar="FILE.csv|.md|.tex", help="Also write the scores as a table.")]
ReplyAs = Annotated[
    list[str] | None, Option(metavar="SPEAKER", help="Whose turns in a chat are the replies; repeat for several.")
]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a self-contained page.")]
Seed = Annotated[int, Option(help="Seed for sampling.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")]
BanFile = Annotated[Path | None, Option(metavar="FILE", help="Words or phrases that must never appear, one a line.")]

# The policy's.
Intents = Annotated[str | None, Option(metavar="FILE", help="Intents in YAML or JSON, which answer before the model.")]
Acts = Annotated[
    str | None, Option(metavar="DIR", help="From `acts train`; by default, one trained on the starter set.")
]
Trouble = Annotated[str | None, Option(metavar="DIR", help="From `trouble train`, to notice misunderstandings.")]
Threshold = Annotated[float | None, Option(help="The confidence below which an act is ignored.")]
Timeout = Annotated[float | None, Option(metavar="SECONDS", help="The silence after which statements are acted on.")]


def policy_settings(assignments: list[str] | None, threshold: float | None, timeout: float | None) -> dict[str, Any]:
    """`--set`, with the two settings that have options of their own."""
    from latentgen.config import parse_assignments

    options = {name: value for name, value in [("threshold", threshold), ("timeout", timeout)] if value is not None}
    return parse_assignments(assignments or []) | options
