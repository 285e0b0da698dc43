"""What a run takes over from the trained model that it starts from."""

import logging

from latentgen.config import Choices, Config, flatten, given_settings
from latentgen.errors import UserError
from latentgen.files.text import local_path
from latentgen.model import Blueprint, Model
from latentgen.training.run import find_record

logger = logging.getLogger(__name__)

_FIXED_BY_WEIGHTS = "pretrained lora_rank append_tags width layers heads vocabulary_size max_post_pieces".split()


def inherited_settings(asked: Config, parent: Blueprint) -> Choices:
    """What a trained model fixes. Its latent and K are only defaults where its generator can take a new predictor."""
    model, count = parent.config, len(parent.latent.candidates)
    fixed: dict[str, object] = {"language": model.language, "tagger": model.tagger}
    fixed |= {f"generator.{name}": getattr(model.generator, name) for name in _FIXED_BY_WEIGHTS}
    fixed["generator.unguided"] = model.generator.unguided or 0.0
    if model.encoder:
        is_same_folder = str(local_path(asked.predictor.encoder).resolve()) == model.encoder
        fixed["predictor.encoder"] = asked.predictor.encoder if is_same_folder else model.encoder
    name, defaults = given_settings(asked).get("latent", model.latent), dict[str, object](latent=model.latent)
    if model.selector_width:
        defaults |= {f"generator.{name}": getattr(model.generator, name) for name in ("examples", "min_similarity")}
    candidates = {"predictor.candidates": count} if count else {}
    is_cut = name == model.latent and _was_cut_to_fit(asked, parent)
    defaults |= {} if is_cut else candidates
    if name not in parent.latent.shares_generator_with:
        fixed |= defaults
    return Choices(str(asked.init), defaults, fixed, overrides=candidates if is_cut else {})


def check_warm_start(config: Config, parent: Model) -> None:
    if not keeps_predictor(config, parent.blueprint):
        had = f"{parent.blueprint.config.latent} with K={len(parent.blueprint.latent.candidates)}"
        change = f"This run replaces the predictor of {config.init}, which has {had}."
        if config.stage == "joint":
            raise UserError(f"{change}\nThe joint stage needs the predictor stage first.")
        logger.warning(change)
    if config.stage == "joint" and parent.stage == "generator":
        raise UserError(f"The joint stage needs the predictor stage first, and {config.init} has not had it.")


def keeps_predictor(config: Config, parent: Blueprint) -> bool:
    return config.latent == parent.config.latent and len(parent.latent.candidates) in (0, config.predictor.candidates)


def _was_cut_to_fit(config: Config, parent: Blueprint) -> bool:
    """Whether the K that is asked for stands for the parent's smaller one, which was all that its corpus had."""
    wanted, count = config.predictor.candidates, len(parent.latent.candidates)
    if wanted is None or not 0 < count < wanted:
        return False
    first = _first_asked_k(config.init or "")
    if wanted == first:
        return True
    replaceable = parent.latent.shares_generator_with and config.stage != "joint"
    if first == count or replaceable:
        return False
    logger.warning("%s has only %d candidate latents, not %d. This run keeps them.", config.init, count, wanted)
    return True


def _first_asked_k(model: str) -> int | None:
    """The K that a model's own run asked for. None for a model that has been saved apart from its run."""
    record = find_record(local_path(model))
    if record is None:
        return None
    return flatten(record.asked).get("predictor.candidates") or record.config.predictor.candidates
