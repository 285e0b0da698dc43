"""What a scorecard or a ranking needs from a judge. This module needs no torch; `latentgen.judging` has the models."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from latentgen.corpus.bags import Bag
from latentgen.errors import UserError


class Judgement(NamedTuple):
    """Each is from 0 to 1, and 0 for an empty reply."""

    sense: float  # the chance that a person would accept the reply to its post and context
    fluency: float  # the chance that it is well formed, whatever the post


class Judge(Protocol):
    name: str  # for the signature
    # The lowest Spearman correlation of `sense` with ratings, by the kind of test set; None if it was not measured.
    agreement: float | None

    def judge(self, bags: Sequence[Bag], replies: Sequence[Sequence[str]]) -> list[list[Judgement]]:
        """Judge each bag's replies. Only its post and context are read, once for all of them."""


class JudgeUnavailableError(UserError):
    """The language has no judge, or a model could not be fetched."""
