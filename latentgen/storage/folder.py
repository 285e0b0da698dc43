"""Finding, loading and saving a model's folder."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from latentgen.errors import UserError
from latentgen.files.atomic import write_atomically, write_json
from latentgen.files.text import local_path
from latentgen.files.versioned import building, read_versioned, reading, write_versioned
from latentgen.generators import GENERATORS
from latentgen.latents.base import Inventory
from latentgen.model import UNTRAINED, Blueprint, Model, ModelConfig
from latentgen.storage import migration
from latentgen.storage.card import model_card
from latentgen.storage.migration import FORMAT_VERSION
from latentgen.storage.weights import read_tensors, write_tensors
from latentgen.text.lexicon import Lexicon

CONFIG, VOCABULARY, PATTERNS, WEIGHTS = "config.json", "vocabulary.json", "patterns.json", "model.safetensors"
LEXICON, TRAINING_POSTS, CARD = "lexicon.json", "training-posts.json", "README.md"
_HUB_ID = re.compile(r"(?!runs/)\w[\w.-]*/[\w.-]+", re.ASCII)


def find_model(name: str | Path) -> Path:
    """A local folder, or the download of a Hugging Face Hub id."""
    folder = local_path(name)
    if folder.is_dir():
        return folder
    if folder.exists():
        raise UserError(f"{name} is a file. A model is the whole folder that `latentgen train` wrote.")
    # A mistyped folder is a mistake, not a reason to ask the Hub for a stranger's model.
    if isinstance(name, Path) or not _HUB_ID.fullmatch(name) or folder.parent.is_dir():
        raise UserError(f"There is no model folder {name}.")

    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(name, allow_patterns=[CONFIG, VOCABULARY, LEXICON, PATTERNS, TRAINING_POSTS, WEIGHTS])
        )
    except Exception as error:  # its HTTP client's errors share no base with its own
        reason = str(error).strip().partition("\n")[0]
        raise UserError(
            f"There is no model folder {name}, and the Hugging Face Hub did not give one.\n{reason}"
        ) from None


def load_blueprint(folder: Path) -> Blueprint:
    if not (folder / CONFIG).is_file():
        raise UserError(f"{folder} is not a latentgen model: it has no {CONFIG}.")
    with reading(folder / CONFIG) as path:
        content = read_versioned(path, FORMAT_VERSION)
        if content.get("kind") == "acts":
            raise UserError(f"{folder} holds a classifier, not a model that writes replies. See `latentgen acts`.")
        config = ModelConfig.model_validate(migration.upgrade_config(content))
        tokenizer_class = GENERATORS[config.generator_kind].tokenizer_class
    with reading(folder / VOCABULARY) as path:
        tokenizer = tokenizer_class(**migration.upgrade_vocabulary(json.loads(path.read_bytes())))
    with reading(folder / LEXICON) as path:
        lexicon = Lexicon(**migration.upgrade_lexicon(json.loads(path.read_bytes())))
    with reading(folder / TRAINING_POSTS) as path:
        training_posts = frozenset(json.loads(path.read_bytes()))
    with reading(folder / PATTERNS) as path:
        stored = migration.upgrade_patterns(json.loads(path.read_bytes()))
        inventory = Inventory(list(stored["tags"]), list(map(tuple, stored["candidates"])), list(stored["examples"]))
    return Blueprint(config, tokenizer, lexicon, inventory, training_posts)


def load_model(folder: Path) -> Model:
    """On the CPU, in evaluation mode."""
    blueprint = load_blueprint(folder)
    weights, stage = read_tensors(folder / WEIGHTS)
    # Building draws random weights, which must not disturb the caller's random numbers.
    with building(folder), torch.random.fork_rng(devices=[]):
        model = Model(blueprint)
    with reading(folder):
        model.load_state_dict(weights)
    model.stage = stage
    return model.eval()


def load_trained(name: str | Path) -> Model:
    model = load_model(find_model(name))
    if model.stage == UNTRAINED:
        raise UserError(f"{name} has not been trained yet. Run the same `latentgen train` command to go on.")
    return model


def save_model(model: Model, folder: Path) -> None:
    blueprint = model.blueprint
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / VOCABULARY, blueprint.tokenizer.to_json(), indent=None)
    write_json(folder / LEXICON, blueprint.lexicon.to_json(), indent=None)
    write_json(folder / PATTERNS, blueprint.inventory._asdict(), indent=None)
    write_json(folder / TRAINING_POSTS, sorted(blueprint.training_posts), indent=None)
    write_versioned(folder / CONFIG, FORMAT_VERSION, blueprint.config.model_dump())
    save_weights(model, folder, model.state_dict())


def save_weights(model: Model, folder: Path, weights: Mapping[str, Tensor]) -> None:
    write_atomically(folder / CARD, model_card(model).encode())
    write_tensors(folder / WEIGHTS, weights, model.stage)
