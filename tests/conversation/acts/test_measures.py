import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from latentgen.conversation.acts.calibration import Calibration
from latentgen.metrics.classification import Confusion, calibration_error, macro_auc


def drawn(priors, size=3000):
    """Logits, and labels that follow them exactly."""
    random = np.random.default_rng(0)
    logits = random.normal(size=(size, len(priors))) + np.log(priors)
    return logits, (logits + random.gumbel(size=logits.shape)).argmax(1)


def test_scores_are_those_of_scikit_learn():
    logits, truth = drawn([0.7, 0.2, 0.09, 0.01], 400)
    chosen = logits.argmax(1)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, chosen, average="weighted", zero_division=0
    )
    assert Confusion.of(truth, chosen, classes=6).summary() == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, chosen),
            "precision": precision,
            "recall": recall,
            "weighted_f1": f1,
            "macro_f1": metrics.f1_score(truth, chosen, average="macro"),
        }
    )
    probabilities = softmax(logits, 1)
    assert macro_auc(truth, probabilities) == pytest.approx(
        metrics.roc_auc_score(truth, probabilities, multi_class="ovr")
    )
    assert macro_auc(np.zeros(400, int), probabilities) is None


def test_a_tie_counts_half_in_the_auc():
    probabilities = np.array([[0.9, 0.1], [0.5, 0.5], [0.5, 0.5], [0.2, 0.8]])
    assert macro_auc(np.array([0, 0, 1, 1]), probabilities) == 3.5 / 4


def test_calibration_error_is_the_gap_within_bins():
    assert calibration_error(np.array([1.0, 1.0, 0.5, 0.5]), np.array([True, False, True, False])) == 0.25


def test_calibration_undoes_overconfidence_and_silences_a_useless_voter():
    logits, truth = drawn([0.25] * 4)
    noise = np.random.default_rng(1).normal(size=logits.shape)
    scales = Calibration.fit({"ngrams": 4 * logits, "subwords": noise}, truth).scales
    assert scales == pytest.approx({"ngrams": 0.25, "subwords": 0.0}, abs=0.04)


def test_favouring_macro_f1_chooses_rare_labels_sooner_and_leaves_probabilities_alone():
    logits, truth = drawn([0.9, 0.07, 0.03])
    votes, counts, plain = {"ngrams": logits}, np.bincount(truth), Calibration(scales={"ngrams": 1.0})
    favouring = plain.favouring("macro_f1", votes, truth, counts)
    before, after = (
        Confusion.of(truth, each.choose(each.probabilities(votes), counts), 3).summary() for each in (plain, favouring)
    )
    assert after["macro_f1"] > before["macro_f1"] + 0.02
    assert np.array_equal(favouring.probabilities(votes), plain.probabilities(votes))
