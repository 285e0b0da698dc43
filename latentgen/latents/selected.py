"""`sentence` for a language model: the latent is the reply of a training pair on the selector's shortlist."""

from collections.abc import Iterable, Sequence

from latentgen.candidate import FREE, Candidate, Draft, Latent, Pair
from latentgen.config import Config
from latentgen.latents.base import Inventory, Labeller
from latentgen.latents.sentence import FollowsSentence
from latentgen.predictors.pair_predictor import PairPredictor, nearest_pair
from latentgen.text.language import Tagged


class SelectedSentence(FollowsSentence):
    chooses_pairs = True

    @classmethod
    def unused_settings(cls) -> tuple[str, ...]:
        return (*super().unused_settings(), "predictor.candidates")

    @classmethod
    def defaults(cls, pairs: int) -> dict[str, object]:
        return {"generator.unguided": 0.3, "decoding.sketches": 0.5}

    @classmethod
    def learn(cls, replies: Sequence[Tagged], config: Config) -> Inventory:
        return Inventory()

    def labeller(self, replies: Iterable[Tagged], dev: Iterable[Tagged], config: Config) -> Labeller:
        """The reply itself, until its post's shortlist is known."""
        return lambda reply: (reply.text,)

    def on_shortlist(self, label: Latent, shortlist: Sequence[Pair]) -> Latent:
        return (shortlist[nearest_pair(shortlist, label)].reply,) if label and shortlist else FREE

    def build_predictor(self, width: int) -> PairPredictor:
        return PairPredictor(width)

    def candidate(self, draft: Draft, score: float) -> Candidate:
        return (
            super().candidate(draft, score) if draft.latent else Candidate(draft.reply.text, score=score, sketch=True)
        )
