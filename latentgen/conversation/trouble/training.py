"""Training a detector: logistic regression for each view, tuned and calibrated on held-out dialogues."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss, precision_recall_curve
from sklearn.model_selection import cross_val_predict

from latentgen.conversation.trouble.cues import MEASURE, Cues, echo_rates, next_cues, own_cues, scenes
from latentgen.conversation.trouble.detector import VIEWS, Judge, TroubleDetector, View, vacant_folder
from latentgen.conversation.trouble.logs import Log, read_turns
from latentgen.conversation.trouble.validation import Scores, Split, assign_folds, splits
from latentgen.files.text import StrPath

FOLDS = 5
_STRENGTHS = (0.1, 0.3, 1.0)  # logistic regression's C
_MEASURE_SPREAD = 0.2  # their standard deviation, beside cues of 0 or 1
_LEAST_TURNS = 2  # that a cue must occur in


def train_trouble(data: Log, out: StrPath | None = None, *, seed: int = 0) -> TroubleDetector:
    """Train a detector on a labelled log, and save it if `out` names a new or empty folder."""
    if out is not None:
        vacant_folder(out)
    turns = read_turns(data, labelled=True)
    labels, folds = np.array([turn.problem for turn in turns]), assign_folds(turns, FOLDS, seed)
    echo = echo_rates(scenes(turns, lists=False))
    judges: dict[View, Judge] = {}
    for lists in (True, False):
        seen = scenes(turns, lists)
        usable = np.array([scene.has_lists or not lists for scene in seen])
        if usable.mean() < 0.5:  # the few lists are better judged by their best text, with the whole log to learn from
            continue
        followed = np.array([scene.after is not None for scene in seen])
        cues = [own_cues(scene, echo) for scene in seen]
        for has_next in (True, False):
            # A judge without the next turn learns from every turn. Were it to learn only from the last ones, it would
            # find that users hang up content, which is no help in the middle of a live conversation.
            rows = np.flatnonzero(usable & followed if has_next else usable)
            view = [cues[row] | next_cues(seen[row], echo) if has_next else cues[row] for row in rows]
            judges[VIEWS[lists, has_next]] = _train_judge(view, labels[rows], splits(folds[rows], labels[rows]))
    detector = TroubleDetector(echo_rates=echo, judges=judges)
    if out is not None:
        detector.save_pretrained(out)
    return detector


class CueMatrix:
    """Cues as columns, with the measures centred and scaled."""

    def __init__(self, cues: Sequence[Cues]) -> None:
        vectorizer = DictVectorizer()
        matrix = vectorizer.fit_transform(cues).tocsc()
        names = vectorizer.get_feature_names_out()
        is_measure = np.array([name.startswith(MEASURE) for name in names])
        is_word = ~is_measure & (np.diff(matrix.indptr) >= _LEAST_TURNS)
        measures = matrix[:, is_measure].toarray()
        varies = np.ptp(measures, axis=0) > 0
        self._means = measures[:, varies].mean(axis=0)
        # The floor keeps a measure that is nearly always the same from getting a huge weight.
        self._scales = _MEASURE_SPREAD / np.maximum(measures[:, varies].std(axis=0), 0.02)
        self.measures = (measures[:, varies] - self._means) * self._scales
        self.names = [*names[is_measure][varies], *names[is_word]]
        self.values = sparse.hstack([sparse.csr_array(self.measures), matrix[:, is_word]], format="csr")
        self.values.indices, self.values.indptr = sparse.safely_cast_index_arrays(self.values)  # for liblinear

    def for_raw_cues(self, weights: np.ndarray, bias: float) -> tuple[dict[str, float], float]:
        """The same linear model, with the centring and scaling folded into it."""
        of_measures = weights[: len(self._scales)] * self._scales
        raw = np.concatenate([of_measures, weights[len(self._scales) :]]).round(5)
        return dict(zip(self.names, raw.tolist(), strict=True)), float(bias - of_measures @ self._means)


def linear_model(strength: float) -> LogisticRegression:
    return LogisticRegression(C=strength, solver="liblinear", dual=True, tol=0.01, random_state=0)


def best_f1(labels: np.ndarray, scores: np.ndarray) -> float:
    precision, recall, _ = precision_recall_curve(labels, scores)
    return float(np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12)))


def _train_judge(cues: Sequence[Cues], labels: np.ndarray, parts: list[Split]) -> Judge:
    matrix = CueMatrix(cues)
    trials = []
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a fit is judged by its held-out loss
        for strength in _STRENGTHS:
            model = linear_model(strength)
            scores = cross_val_predict(model, matrix.values, labels, cv=parts, method="decision_function")
            slope, shift = _calibrate(scores, labels)
            trials.append((model, slope, shift, special.expit(slope * scores + shift)))
        model, slope, shift, held_out = min(trials, key=lambda trial: log_loss(labels, trial[-1]))
        model.fit(matrix.values, labels)
    # For calibrated probabilities, F1 peaks at half its best value. That is steadier than the peak of one sample.
    threshold = best_f1(labels, held_out) / 2
    validation = Scores.of(labels, held_out >= threshold)._asdict() | {"brier": brier_score_loss(labels, held_out)}
    weights, bias = matrix.for_raw_cues(slope * model.coef_[0], slope * model.intercept_[0] + shift)
    return Judge(threshold=threshold, validation=validation, bias=bias, weights=weights)


def _calibrate(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Platt's slope and shift. Scores that do no better than chance give way to the base rate."""
    platt = LogisticRegression().fit(scores[:, None], labels)
    slope = float(platt.coef_[0, 0])
    return (slope, float(platt.intercept_[0])) if slope > 0 else (0.0, float(special.logit(labels.mean())))
