"""`none`: the baseline without a latent."""

from latentgen.candidate import FREE, Candidate, Draft, Latent
from latentgen.errors import UserError
from latentgen.latents.base import Inventory, Labeller, LatentKind


class NoLatent(LatentKind):
    form, stages = None, ("generator",)

    @classmethod
    def unused_settings(cls) -> tuple[str, ...]:
        return (*super().unused_settings(), "predictor.", "joint.")

    @classmethod
    def defaults(cls, pairs: int) -> dict[str, object]:
        return super().defaults(pairs) | {"decoding.phrase_weight": 0.07}  # samples are more varied to begin with

    @classmethod
    def learn(cls, *_: object, **__: object) -> Inventory:
        return Inventory()

    def labeller(self, *_: object, **__: object) -> Labeller:
        return lambda reply: FREE

    def build_predictor(self, width: int) -> None:
        return None

    def as_text(self, latent: Latent) -> str:
        return ""

    def parse(self, *_: object, **__: object) -> Latent:
        raise UserError("This model was trained with --latent none, so it cannot follow a pattern.")

    def candidate(self, draft: Draft, score: float) -> Candidate:
        return Candidate(draft.reply.text, score=score)
