"""Finding, loading and saving a model's folder."""

import json
import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from latentgen.errors import UserError
from latentgen.files.atomic import write_atomically, write_json
from latentgen.files.text import local_path
from latentgen.files.versioned import building, holds_files, read_versioned, reading, write_versioned
from latentgen.generators import GENERATORS
from latentgen.latents.base import Inventory
from latentgen.model import UNTRAINED, Blueprint, Model, ModelConfig
from latentgen.predictors.pair_index import PairIndex
from latentgen.runtimes.sessions import Runtime
from latentgen.storage import migration
from latentgen.storage.card import model_card
from latentgen.storage.migration import FORMAT_VERSION
from latentgen.storage.weights import read_tensors, write_tensors
from latentgen.text.lexicon import Lexicon

logger = logging.getLogger(__name__)

CONFIG, VOCABULARY, PATTERNS, WEIGHTS = "config.json", "vocabulary.json", "patterns.json", "model.safetensors"
LEXICON, TRAINING_POSTS, PAIRS, CARD = "lexicon.json", "training-posts.json", "pairs.arrow", "README.md"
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
            snapshot_download(
                name, allow_patterns=[CONFIG, VOCABULARY, LEXICON, PATTERNS, TRAINING_POSTS, PAIRS, WEIGHTS]
            )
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
        config = _with_full_paths(ModelConfig.model_validate(migration.upgrade_config(content)), folder)
        tokenizer_class = GENERATORS[config.generator_kind].tokenizer_class
    with reading(folder / VOCABULARY) as path:
        tokenizer = tokenizer_class(**migration.upgrade_vocabulary(json.loads(path.read_bytes())))
    with reading(folder / LEXICON) as path:
        lexicon = Lexicon(**migration.upgrade_lexicon(json.loads(path.read_bytes())))
    with reading(folder / TRAINING_POSTS) as path:
        training_posts = frozenset(json.loads(path.read_bytes()))
    with reading(folder / PATTERNS) as path:
        stored = migration.upgrade_patterns(json.loads(path.read_bytes()))
        candidates = list(map(tuple, stored["candidates"]))
        inventory = Inventory(list(stored["tags"]), candidates, list(stored["examples"]), dict(stored["words"]))
    with reading(folder / PAIRS) as path:
        pairs = PairIndex(path) if config.indexed_posts else None
        if pairs is not None and len(pairs) != config.indexed_posts:
            raise ValueError("it is cut short")
    return Blueprint(config, tokenizer, lexicon, inventory, training_posts, pairs)


def _with_full_paths(config: ModelConfig, folder: Path) -> ModelConfig:
    """A base or an encoder may be named relative to the model's folder, so that they can be moved together."""
    changes: dict[str, object] = {}
    if config.encoder and (folder / config.encoder).is_dir() and not Path(config.encoder).is_absolute():
        changes["encoder"] = str((folder / config.encoder).resolve())
    base = (architecture := config.architecture or {}).get("base")
    if base and not Path(base).is_absolute() and (base.startswith(".") or (folder / base).is_dir()):
        changes["architecture"] = architecture | {"base": str((folder / base).resolve())}
    return config.model_copy(update=changes)


def load_model(folder: Path, runtime: Runtime = "eager") -> Model:
    """On the CPU, in evaluation mode."""
    blueprint = load_blueprint(folder)
    weights, stage = read_tensors(folder / WEIGHTS)
    # Building draws random weights, which must not disturb the caller's random numbers.
    with building(folder), torch.random.fork_rng(devices=[]):
        model = Model(blueprint)
    with reading(folder):
        model.load_state_dict(weights)
        with torch.random.fork_rng(devices=[]):
            model.eval().use_runtime(runtime)
    model.stage = stage
    return model


def load_trained(name: str | Path, runtime: Runtime = "eager") -> Model:
    model = load_model(find_model(name), runtime)
    if model.stage == UNTRAINED:
        raise UserError(f"{name} has not been trained yet. Run the same `latentgen train` command to go on.")
    return model


def empty_folder(name: str | Path) -> Path:
    if (folder := local_path(name)).is_file():
        raise UserError(f"{folder} is a file. Give a new or empty folder.")
    if holds_files(folder):
        raise UserError(f"{folder} already holds files, which saving might overwrite. Give a new or empty folder.")
    return folder


def shareable(blueprint: Blueprint, with_pairs: bool) -> Blueprint:
    """Unless asked, without the selector's training pairs, or the replies that illustrate its patterns."""
    if with_pairs or not blueprint.config.selector_width:
        return blueprint
    if blueprint.pairs is not None:
        logger.warning(
            "The selector's training pairs are left out, so this copy writes without examples. "
            "To include them, give with_pairs=True."
        )
    config = blueprint.config.model_copy(update={"indexed_posts": 0})
    return replace(blueprint, config=config, inventory=blueprint.inventory._replace(examples=()), pairs=None)


def save_model(model: Model, folder: Path, blueprint: Blueprint | None = None) -> None:
    """A `blueprint` is stored in place of the model's own."""
    blueprint = blueprint or model.blueprint
    folder.mkdir(parents=True, exist_ok=True)
    if blueprint.pairs is not None:
        blueprint.pairs.save(folder / PAIRS)
    else:
        (folder / PAIRS).unlink(missing_ok=True)  # of a run that stopped before its first stage
    write_json(folder / VOCABULARY, blueprint.tokenizer.to_json(), indent=None)
    write_json(folder / LEXICON, blueprint.lexicon.to_json(), indent=None)
    write_json(folder / PATTERNS, blueprint.inventory._asdict(), indent=None)
    write_json(folder / TRAINING_POSTS, sorted(blueprint.training_posts), indent=None)
    write_versioned(folder / CONFIG, FORMAT_VERSION, blueprint.config.model_dump())
    save_weights(model, folder, model.state_dict(), blueprint)


def save_weights(model: Model, folder: Path, weights: Mapping[str, Tensor], blueprint: Blueprint | None = None) -> None:
    write_atomically(folder / CARD, model_card(model, blueprint or model.blueprint).encode())
    write_tensors(folder / WEIGHTS, weights, model.stage)
