"""What a run takes over from the trained model that it starts from."""

import logging

from latentgen.config import Config, configure, flatten
from latentgen.errors import UserError
from latentgen.files.text import local_path
from latentgen.latents import form_of
from latentgen.responder import Responder
from latentgen.training.folder import TWO_STAGE
from latentgen.training.run import read_record

logger = logging.getLogger(__name__)

_FIXED_BY_WEIGHTS = "pretrained append_tags width layers heads vocabulary_size max_post_pieces".split()


def inherit(config: Config, parent: Responder) -> Config:
    """`config` with the settings that a trained model fixes. A generator that follows tags may get a new predictor."""
    model, asked = parent.blueprint.config, flatten(config.model_dump(exclude_unset=True, exclude_none=True))
    fixed: dict[str, object] = {"language": model.language, "tagger": model.tagger}
    fixed |= {f"generator.{name}": getattr(model.generator, name) for name in _FIXED_BY_WEIGHTS}
    fixed["generator.unguided"] = model.generator.unguided or 0.0
    if model.encoder:
        fixed["predictor.encoder"] = model.encoder
    latent: dict[str, object] = {"latent": model.latent}
    if parent.blueprint.candidates:
        latent["predictor.candidates"] = len(parent.blueprint.candidates)
        if asked.get("latent", model.latent) == model.latent and _was_cut_to_fit(config, parent):
            del asked["predictor.candidates"]
    if not form_of(model.latent) == form_of(asked.get("latent", model.latent)) == "tags":
        fixed |= latent
    for name, value in fixed.items():
        if asked.get(name, value) != value:
            raise UserError(f"{config.init} has {name}={value}, which a run that starts from it cannot change.")
    config = configure(config, {"decoding": model.decoding.model_dump()}, latent, asked, fixed)
    if not keeps_predictor(config, parent):
        had = f"{model.latent} with K={len(parent.blueprint.candidates)}"
        change = f"This run replaces the predictor of {config.init}, which has {had}."
        if config.stage == "joint":
            raise UserError(f"{change}\nThe joint stage needs the predictor stage first.")
        logger.warning(change)
    if config.stage == "joint" and parent.stage == "generator":
        raise UserError(f"The joint stage needs the predictor stage first, and {config.init} has not had it.")
    return config


def keeps_predictor(config: Config, parent: Responder) -> bool:
    same_count = not parent.blueprint.candidates or config.predictor.candidates == len(parent.blueprint.candidates)
    return config.latent == parent.blueprint.config.latent and same_count


def _was_cut_to_fit(config: Config, parent: Responder) -> bool:
    """Whether the K that is asked for stands for the parent's smaller one, which was all that its corpus had."""
    wanted, count = config.predictor.candidates, len(parent.blueprint.candidates)
    if wanted is None or wanted <= count:
        return False
    first = _first_asked_k(config.init or "")
    if wanted == first:
        return True
    replaceable = form_of(parent.blueprint.config.latent) == "tags" and config.stage != "joint"
    if first == count or replaceable:
        return False
    logger.warning("%s has only %d candidate latents, not %d. This run keeps them.", config.init, count, wanted)
    return True


def _first_asked_k(model: str) -> int | None:
    """The K that a model's own run asked for. None for a model that has been saved apart from its run."""
    folder = local_path(model).resolve()
    record = read_record(folder.parent if folder.name == TWO_STAGE else folder)
    if record is None:
        return None
    return flatten(record.asked).get("predictor.candidates") or record.config.predictor.candidates
