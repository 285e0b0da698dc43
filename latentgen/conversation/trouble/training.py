"""Training a detector: logistic regression for each view, tuned and calibrated on held-out dialogues."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss, precision_recall_curve
from sklearn.model_selection import cross_val_predict

from latentgen.conversation.private_details import without_private_details
from latentgen.conversation.trouble.cues import (
    MEASURE,
    Cues,
    Scene,
    echo_rates,
    next_cues,
    own_cues,
    scenes,
    structure_cues,
)
from latentgen.conversation.trouble.detector import (
    Evidence,
    TroubleDetector,
    ViewClassifier,
    require_empty_folder,
    view_name,
)
from latentgen.conversation.trouble.logs import Log, read_turns
from latentgen.conversation.trouble.turns import Turn
from latentgen.conversation.trouble.validation import Scores, Split, assign_folds, splits
from latentgen.files.text import StrPath

FOLDS = 5
_STRENGTHS = (0.1, 0.3, 1.0)  # logistic regression's C
_MEASURE_SPREAD = 0.2  # their standard deviation, beside cues of 0 or 1
_LEAST_TURNS = 2  # that a cue must occur in


def train_trouble(
    data: Log, out: StrPath | None = None, *, seed: int = 0, encoding: str | None = None
) -> TroubleDetector:
    """Train a detector on a labelled log, and save it if `out` names a new or empty folder."""
    if out is not None:
        require_empty_folder(out)
    turns = _anonymised(read_turns(data, labelled=True, encoding=encoding))
    labels, folds = np.array([turn.problem for turn in turns]), assign_folds(turns, FOLDS, seed)
    texts = scenes(turns, lists=False)
    echo = echo_rates(texts)
    judges = {}
    for evidence, has_next, rows, cues in _views(scenes(turns, lists=True), texts, echo):
        judges[view_name(evidence, has_next)] = _train_classifier(cues, labels[rows], splits(folds[rows], labels[rows]))
    prompt_words = frozenset(word for scene in texts for word in scene.this.prompt)
    detector = TroubleDetector(echo_rates=echo, prompt_words=prompt_words, judges=judges)
    if out is not None:
        detector.save_pretrained(out)
    return detector


class CueMatrix:
    """The sparse feature matrix, with the numeric features centred and scaled."""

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
        for part in ("indices", "indptr"):  # liblinear takes no wider ones
            setattr(self.values, part, getattr(self.values, part).astype(np.int32))

    def for_raw_cues(self, weights: np.ndarray, bias: float) -> tuple[dict[str, float], float]:
        """Return the weights and bias for unscaled features, with the centring and scaling folded in."""
        of_measures = weights[: len(self._scales)] * self._scales
        raw = np.concatenate([of_measures, weights[len(self._scales) :]]).round(5)
        return dict(zip(self.names, raw.tolist(), strict=True)), float(bias - of_measures @ self._means)


def linear_model(strength: float) -> LogisticRegression:
    return LogisticRegression(C=strength, solver="liblinear", dual=True, tol=0.01, random_state=0)


def best_f1(labels: np.ndarray, scores: np.ndarray) -> float:
    precision, recall, _ = precision_recall_curve(labels, scores)
    return float(np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12)))


def _anonymised(turns: Sequence[Turn]) -> list[Turn]:
    """Replace each private detail with a placeholder of its own, so that it still shows when the system echoes it."""
    dialogues: dict[str, list[str]] = defaultdict(list)
    for turn in turns:
        dialogues[turn.dialogue] += [turn.system, *turn.user]
    replaced = without_private_details(list(dialogues.values()), " private_{} ".format)
    texts = dict(zip(dialogues, replaced, strict=True))
    return [
        turn._replace(system=texts[turn.dialogue][turn.system], user=tuple(texts[turn.dialogue][x] for x in turn.user))
        for turn in turns
    ]


def _views(
    lists: list[Scene], texts: list[Scene], echo: dict[str, float]
) -> Iterator[tuple[Evidence, bool, list[int], list[Cues]]]:
    """Each view, with the positions of the turns that it learns from, and their cues.

    A view without the next turn learns from every turn. Trained only on each dialogue's last turn, it would learn that
    users are satisfied when they hang up, which is no help in the middle of a live conversation.
    """
    for has_next in (True, False):
        rows = [row for row, scene in enumerate(texts) if scene.after or not has_next]
        listed = [row for row in rows if lists[row].has_lists]
        # A few lists are better judged by their best texts, with the whole log to learn from.
        if 2 * len(listed) > len(rows):
            yield "lists", has_next, listed, [_cues(lists[row], has_next, echo) for row in listed]
        cues = [_cues(texts[row], has_next, echo) for row in rows]
        yield "text", has_next, rows, cues
        yield "shape", has_next, rows, list(map(structure_cues, cues))


def _cues(scene: Scene, has_next: bool, echo: dict[str, float]) -> Cues:
    return own_cues(scene, echo) | (next_cues(scene, echo) if has_next else {})


def _train_classifier(cues: Sequence[Cues], labels: np.ndarray, parts: list[Split]) -> ViewClassifier:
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
    # With weak evidence it would flag nearly everything, so a turn must also be more suspect than the average one.
    threshold = max(best_f1(labels, held_out) / 2, float(labels.mean()))
    validation = Scores.of(labels, held_out > threshold)._asdict() | {"brier": brier_score_loss(labels, held_out)}
    weights, bias = matrix.for_raw_cues(slope * model.coef_[0], slope * model.intercept_[0] + shift)
    return ViewClassifier(threshold=threshold, validation=validation, bias=bias, weights=weights)


def _calibrate(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Fit Platt scaling and return its slope and shift. Scores no better than chance give the base rate."""
    platt = LogisticRegression().fit(scores[:, None], labels)
    slope = float(platt.coef_[0, 0])
    return (slope, float(platt.intercept_[0])) if slope > 0 else (0.0, float(special.logit(labels.mean())))
