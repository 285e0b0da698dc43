"""One module for each kind of latent, behind the `Predictor` interface."""

from latentgen.candidate import LatentForm
from latentgen.latents.pos_generate import PosGenerator
from latentgen.latents.pos_sample import PosSampler
from latentgen.latents.predictor import Predictor
from latentgen.latents.sentence import SentenceSampler

PREDICTORS: dict[str, type[Predictor]] = {
    "pos-sample": PosSampler,
    "pos-generate": PosGenerator,
    "sentence": SentenceSampler,
}


def form_of(latent: str) -> LatentForm | None:
    return None if latent == "none" else PREDICTORS[latent].form
