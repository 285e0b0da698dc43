"""The kinds of latent, behind the `LatentKind` interface."""

from latentgen.errors import UserError
from latentgen.latents.base import LatentKind
from latentgen.latents.held_pos import HeldPosGenerate, HeldPosSample
from latentgen.latents.none import NoLatent
from latentgen.latents.pos import PosGenerate, PosSample
from latentgen.latents.selected import SelectedSentence
from latentgen.latents.sentence import Sentence
from latentgen.latents.word import Word

LATENTS: dict[str, type[LatentKind]] = {
    "pos-sample": PosSample,
    "pos-generate": PosGenerate,
    "sentence": Sentence,
    "word": Word,
    "none": NoLatent,
}
# Those that a language model follows in another way.
LANGUAGE_MODEL_LATENTS: dict[str, type[LatentKind]] = {
    "pos-sample": HeldPosSample,
    "pos-generate": HeldPosGenerate,
    "sentence": SelectedSentence,
}


def get_latent(name: str, for_language_model: bool = False) -> type[LatentKind]:
    if name not in LATENTS:
        raise UserError(f"Setting 'latent' cannot be {name!r}. Choose from {', '.join(map(repr, LATENTS))}.")
    return LANGUAGE_MODEL_LATENTS.get(name, LATENTS[name]) if for_language_model else LATENTS[name]
