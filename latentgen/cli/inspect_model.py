"""What `inspect` shows of a model."""

import json
from pathlib import Path

from latentgen.reports.console import plain
from latentgen.storage.folder import load_blueprint


def describe_model(folder: Path, as_json: bool) -> str:
    blueprint = load_blueprint(folder)
    language, latent = blueprint.config.language, blueprint.config.latent
    if as_json:
        head = {
            "model": str(folder),
            "language": language,
            "latent": latent,
            "tags": {},
            "patterns": [],
            "sentences": [],
        }
        return json.dumps(head | blueprint.latent.summary(), ensure_ascii=False)
    lines = [f"{folder}: language {language}, latent {latent}", *blueprint.latent.describe()]
    return "\n".join(plain(line).plain.rstrip() for line in lines)
