"""The kinds of latent, behind the `LatentKind` interface."""

from latentgen.errors import UserError
from latentgen.latents.base import LatentKind
from latentgen.latents.none import NoLatent
from latentgen.latents.pos import PosGenerate, PosSample
from latentgen.latents.sentence import Sentence
from latentgen.latents.word import Word

LATENTS: dict[str, type[LatentKind]] = {
    "pos-sample": PosSample,
    "pos-generate": PosGenerate,
    "sentence": Sentence,
    "word": Word,
    "none": NoLatent,
}


def get_latent(name: str) -> type[LatentKind]:
    if name not in LATENTS:
        raise UserError(f"Setting 'latent' cannot be {name!r}. Choose from {', '.join(map(repr, LATENTS))}.")
    return LATENTS[name]
