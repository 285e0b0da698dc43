"""Classification metrics, from the indices of the true and predicted labels and from probabilities."""

from typing import NamedTuple

import numpy as np

from latentgen.metrics.correlation import centred_ranks

_CONFIDENCE_BINS = 10


class Confusion(NamedTuple):
    counts: np.ndarray  # [true, chosen]

    @classmethod
    def of(cls, truth: np.ndarray, chosen: np.ndarray, classes: int) -> "Confusion":
        return cls(np.bincount(truth * classes + chosen, minlength=classes**2).reshape(classes, classes))

    @property
    def support(self) -> np.ndarray:
        return self.counts.sum(1)

    @property
    def occurring(self) -> np.ndarray:
        """Which labels are true or chosen at least once. Only they count in the macro F1, as in scikit-learn."""
        return self.support + self.counts.sum(0) > 0

    def by_label(self) -> dict[str, np.ndarray]:
        right, chosen = self.counts.diagonal(), self.counts.sum(0)
        return {
            "precision": right / np.maximum(chosen, 1),
            "recall": right / np.maximum(self.support, 1),
            "f1": 2 * right / np.maximum(chosen + self.support, 1),
        }

    def summary(self) -> dict[str, float]:
        """Return accuracy and macro F1, and precision, recall and F1 weighted by support."""
        by_label = self.by_label()
        weighted = {name: float(np.average(values, weights=self.support)) for name, values in by_label.items()}
        return {
            "accuracy": float(self.counts.trace() / self.counts.sum()),
            "precision": weighted["precision"],
            "recall": weighted["recall"],
            "weighted_f1": weighted["f1"],
            "macro_f1": float(by_label["f1"][self.occurring].mean()),
        }


def macro_auc(truth: np.ndarray, probabilities: np.ndarray) -> float | None:
    """The mean area under the ROC curve of each true label against the rest. One label alone has none."""
    labels = np.unique(truth)
    if len(labels) < 2:
        return None
    return float(np.mean([_auc(truth == label, probabilities[:, label]) for label in labels]))


def _auc(positive: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a positive outscores a negative, from their ranks. Importing scikit-learn's takes a second."""
    ranks = centred_ranks(np.unique(scores, return_inverse=True)[1], np.ones((1, len(scores))))[0]
    return 0.5 + ranks[positive].mean() / (~positive).sum()


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, in bins of confidence."""
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(confidence))
