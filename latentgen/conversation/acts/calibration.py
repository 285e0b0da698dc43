"""From the voters' logits to probabilities that can be trusted, and from those to a label."""

from collections.abc import Mapping

import numpy as np
from scipy.special import log_softmax, softmax

from latentgen.config import Section
from latentgen.conversation.acts.settings import Measure
from latentgen.metrics.classification import Confusion

Votes = Mapping[str, np.ndarray]  # each voter's logits [texts, labels]

_UNFITTED = {"ngrams": 1.5, "subwords": 0.3, "pretrained": 0.7}  # for a corpus too small to hold any rows out
_PRIOR_STRENGTH = 2.0  # keeps the scales finite when all of a small dev set is tagged right
_RARITIES = np.linspace(0, 1, 11)


class Calibration(Section):
    scales: dict[str, float]  # of each voter's logits: temperature scaling, with a temperature each
    rarity: float = 0.0  # a label is chosen by its probability over its count to this power

    @classmethod
    def unfitted(cls, voters: list[str]) -> "Calibration":
        return cls(scales={voter: _UNFITTED[voter] for voter in voters})

    @classmethod
    def fit(cls, votes: Votes, truth: np.ndarray) -> "Calibration":
        """The scales under which the dev labels are likeliest."""
        from scipy.optimize import minimize  # slow to import, and tagging does without it

        logits = np.stack(list(votes.values()), -1).astype(float)  # [texts, labels, voters]
        prior, rows = np.array(list(cls.unfitted(list(votes)).scales.values())), np.arange(len(truth))

        def cost(scales: np.ndarray) -> tuple[float, np.ndarray]:
            log_probs = log_softmax(logits @ scales, -1)
            slope = np.einsum("tl,tlv->v", np.exp(log_probs), logits) - logits[rows, truth].sum(0)
            drift = scales - prior
            return _PRIOR_STRENGTH * drift @ drift / 2 - log_probs[rows, truth].sum(), slope + _PRIOR_STRENGTH * drift

        scales = minimize(cost, prior, jac=True, bounds=[(0.01, None)] * len(prior)).x
        return cls(scales=dict(zip(votes, scales.tolist(), strict=True)))

    def favouring(self, measure: Measure, votes: Votes, truth: np.ndarray, counts: np.ndarray) -> "Calibration":
        """With the rarity at which `measure` is best on dev. The likeliest label is the best for accuracy."""
        if measure == "accuracy":
            return self
        probabilities = self.probabilities(votes)
        trials = [self.model_copy(update={"rarity": float(rarity)}) for rarity in _RARITIES]
        confusions = [Confusion.of(truth, trial.choose(probabilities, counts), len(counts)) for trial in trials]
        return trials[int(np.argmax([confusion.summary()[measure] for confusion in confusions]))]

    def probabilities(self, votes: Votes) -> np.ndarray:
        return softmax(sum(self.scales[voter] * logits.astype(float) for voter, logits in votes.items()), -1)

    def choose(self, probabilities: np.ndarray, counts: np.ndarray) -> np.ndarray:
        # Where all labels are about even, the rarest would always win.
        telling = probabilities.max(-1, keepdims=True) > 2 * probabilities.min(-1, keepdims=True)
        return (probabilities / counts ** (self.rarity * telling)).argmax(-1)
