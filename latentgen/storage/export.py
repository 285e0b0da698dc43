"""A model's generator as a folder that plain `transformers` opens."""

import json
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from latentgen.files.atomic import PARTIAL_SUFFIX, write_atomically
from latentgen.model import Model
from latentgen.storage.export_card import EXPORTED_PAIRS, export_card
from latentgen.storage.folder import CARD, empty_folder

logger = logging.getLogger(__name__)

_TOKENS_PER_WORD = 4  # enough for the longest reply, in any script


def export_model(model: Model, name: str | Path, with_pairs: bool) -> None:
    folder, blueprint = empty_folder(name), model.blueprint
    standalone, pairs = model.generator.standalone(blueprint.config.reads_context), blueprint.pairs
    longest = _TOKENS_PER_WORD * blueprint.lengths(blueprint.config.decoding)[-1]
    generation = standalone.generation | {"max_new_tokens": min(longest, model.generator.most_tokens or longest)}
    with _staged(folder) as staging:
        standalone._replace(generation=generation).save(staging)
        if with_pairs and pairs is not None:
            rows = ({"post": bag.post, "responses": bag.responses} for bag in pairs.bags())
            lines = (f"{json.dumps(row, ensure_ascii=False)}\n".encode() for row in rows)
            write_atomically(staging / EXPORTED_PAIRS, lines)
        write_atomically(staging / CARD, export_card(model, standalone, with_pairs and pairs is not None).encode())
    if with_pairs and pairs is None:
        logger.warning("This model holds no training pairs, so none were exported.")
    elif pairs is not None and not with_pairs:
        logger.warning("The training pairs are left out. To include them, give with_pairs=True, or --with-pairs.")


@contextmanager
def _staged(folder: Path) -> Iterator[Path]:
    """A hidden folder whose files go to `folder` once they are all written. That may exist, and hold a `.git`."""
    exists = folder.exists()
    staging = (folder if exists else folder.parent) / f".{folder.name}.{os.getpid()}{PARTIAL_SUFFIX}"
    staging.mkdir(parents=True)
    try:
        yield staging
        if exists:
            for path in list(staging.iterdir()):
                path.replace(folder / path.name)
        else:
            staging.replace(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
