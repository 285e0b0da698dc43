import sys
from typing import Annotated

from typer import Argument, Option


def export(
    model: Annotated[str, Argument(metavar="MODEL", help="A model that was trained from a pretrained one.")],
    folder: Annotated[str, Argument(metavar="DIR", help="A new or empty folder.")],
    with_pairs: Annotated[bool, Option("--with-pairs", help="Also write the training pairs, as JSON Lines.")] = False,
) -> None:
    """Write the generator as a folder that transformers opens, with its adapter merged."""
    from latentgen.responder import Responder
    from latentgen.storage.folder import empty_folder

    empty_folder(folder)  # before a large base is loaded
    Responder.from_pretrained(model, runtime="eager").export(folder, with_pairs=with_pairs)
    print(f"Exported to {folder}. Its README.md shows how to use it.", file=sys.stderr)
