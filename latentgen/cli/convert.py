import json
import sys
from typing import Annotated

import typer

from latentgen.cli.options import Columns, Encoding, ReplyAs

Corpora = Annotated[
    list[str],
    typer.Argument(metavar="FILE...", help="Corpus files in any format, hf:OWNER/NAME, or - for standard input."),
]


def convert(files: Corpora, columns: Columns = None, encoding: Encoding = None, reply_as: ReplyAs = None) -> None:
    """Print any corpus as JSON Lines: one bag for each distinct post and context."""
    from latentgen.corpus.reading import parse_columns, read_bags

    encode = json.JSONEncoder(ensure_ascii=False).encode
    for bag in read_bags(files, parse_columns(columns), encoding, reply_as):
        context = {"context": bag.context} if bag.context else {}
        sys.stdout.write(encode({"post": bag.post, "responses": bag.responses, **context}) + "\n")
