"""One module for each kind of latent, behind the `Predictor` interface."""

from latentgen.latents.pos_sample import PosSampler
from latentgen.latents.predictor import Predictor

PREDICTORS: dict[str, type[Predictor]] = {"pos-sample": PosSampler}
