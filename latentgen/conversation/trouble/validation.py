"""Folds that keep dialogues whole, and the scores of a fold."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import StratifiedGroupKFold

from latentgen.conversation.trouble.turns import Turn
from latentgen.errors import UserError

Split = tuple[np.ndarray, np.ndarray]


class Scores(NamedTuple):
    """Precision, recall and F1 are those of the problem turns, and NaN where they are not defined."""

    accuracy: float
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, truth: np.ndarray, predicted: np.ndarray) -> Self:
        *shares, _ = precision_recall_fscore_support(truth, predicted, average="binary", zero_division=np.nan)
        return cls(float(np.mean(truth == predicted)), *map(float, shares))


def assign_folds(turns: Sequence[Turn], count: int, seed: int) -> np.ndarray:
    """Return each turn's fold, grouped by dialogue and stratified by label."""
    labels = [turn.problem for turn in turns]
    dialogues = [turn.dialogue for turn in turns]
    if (found := len(set(dialogues))) < 2 * count:
        raise UserError(f"The log has too few dialogues for {count} folds: {found}, where {2 * count} are needed.")
    folds = np.empty(len(turns), int)
    with warnings.catch_warnings(action="ignore"):  # about a class with fewer turns than there are folds
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        for fold, (_, held_out) in enumerate(splitter.split(folds, labels, dialogues)):
            folds[held_out] = fold
    return folds


def splits(folds: np.ndarray, labels: np.ndarray) -> list[Split]:
    """The training and held-out positions of each fold."""
    if not len(folds):
        raise UserError("No dialogue in the log has a second turn, which is what shows that the first went wrong.")
    parts = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
    if not all(0 < labels[training].sum() < len(training) for training, _ in parts):
        raise UserError(
            "The log has too few turns of one kind. Problem turns and good turns must each occur in several "
            "dialogues, and not only at their ends."
        )
    return parts
