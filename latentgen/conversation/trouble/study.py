"""The paper's experiment: both learners on its eight tasks, beside its baselines."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_predict

from latentgen.conversation.trouble.ib1 import IB1IG
from latentgen.conversation.trouble.logs import Log, read_turns
from latentgen.conversation.trouble.ripper import Ripper, Rule
from latentgen.conversation.trouble.tasks import TASKS, PaperFeatures, Task, TaskData
from latentgen.conversation.trouble.validation import Scores, Split, assign_folds, splits
from latentgen.errors import UserError

FOLDS = 10


class Result(NamedTuple):
    target: str
    task: int | None  # None for a baseline
    features: tuple[str, ...]
    learner: str
    mean: Scores
    spread: Scores  # the standard deviation over the folds


class Study(NamedTuple):
    turns: int
    dialogues: int
    problems: int
    results: list[Result]
    rules: dict[int, list[str]]  # what RIPPER learns for each task from the whole log


def study_trouble(
    data: Log,
    *,
    seed: int = 0,
    encoding: str | None = None,
    progress: Callable[[Sequence[Task]], Iterable[Task]] = iter,
) -> Study:
    """Cross-validate on a labelled log, in folds that keep each dialogue whole. `progress` wraps the list of tasks."""
    turns = read_turns(data, labelled=True, encoding=encoding)
    folds, features = assign_folds(turns, FOLDS, seed), PaperFeatures(turns)
    results: list[Result] = []
    rules = {}
    for task in progress(TASKS):
        patterns = features.patterns(task)
        if not patterns.features:
            raise UserError("The user's turns in the log have no words.")
        parts = splits(folds[patterns.turns], patterns.labels)
        held_out = partial(cross_val_predict, X=patterns.values, y=patterns.labels, cv=parts)
        if not any(result.target == task.target for result in results):
            baselines = {"majority": held_out(DummyClassifier())}
            if task.target == "previous":
                baselines["system knows"] = np.array([turns[position].system_knows for position in patterns.turns])
            for name, predicted in baselines.items():
                results.append(Result(task.target, None, (), name, *_over_folds(patterns.labels, predicted, parts)))
        ripper = Ripper(random_state=seed)
        for name, learner in {"RIPPER": ripper, "IB1-IG": IB1IG()}.items():
            scores = _over_folds(patterns.labels, held_out(learner), parts)
            results.append(Result(task.target, task.number, task.features, name, *scores))
        rules[task.number] = [_describe(rule, patterns) for rule in ripper.fit(patterns.values, patterns.labels).rules_]
    problems = sum(bool(turn.problem) for turn in turns)
    return Study(len(turns), len({turn.dialogue for turn in turns}), problems, results, rules)


def _over_folds(labels: np.ndarray, predicted: np.ndarray, parts: list[Split]) -> tuple[Scores, Scores]:
    """Each score's mean and standard deviation, over the folds in which it is defined."""
    scores = np.ma.masked_invalid([Scores.of(labels[held_out], predicted[held_out]) for _, held_out in parts])
    mean, spread = scores.mean(axis=0), scores.std(axis=0, ddof=1)
    return Scores(*mean.filled(np.nan).tolist()), Scores(*spread.filled(np.nan).tolist())


def _describe(rule: Rule, patterns: TaskData) -> str:
    conditions = " and ".join(patterns.features[feature].describe(value) for feature, value in rule.conditions)
    verdict = f"{'problem' if rule.label else 'no problem'} ({rule.right}/{rule.wrong})"
    return f"if {conditions} then {verdict}" if conditions else f"otherwise {verdict}"
