"""The paper's features, and its eight prediction tasks."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import MultiLabelBinarizer

from latentgen.conversation.trouble.turns import QUESTIONS, Turn, neighbours, words

HISTORY = 6  # question types


class Task(NamedTuple):
    number: int
    target: Literal["current", "previous"]  # the turn whose label is predicted at turn t
    features: tuple[str, ...]


TASKS = (
    Task(1, "current", ("BoW t",)),
    Task(2, "current", ("6Q",)),
    Task(3, "current", ("BoW t", "6Q")),
    Task(4, "previous", ("BoW t",)),
    Task(5, "previous", ("6Q",)),
    Task(6, "previous", ("BoW t", "6Q")),
    Task(7, "previous", ("BoW t-1", "BoW t")),
    Task(8, "previous", ("BoW t-1", "BoW t", "6Q")),
)


class Feature(NamedTuple):
    lag: int  # turns before t
    word: str | None  # or None for the question type

    def describe(self, value: float) -> str:
        """The condition that this feature has this value, in words."""
        when = f"t-{self.lag}" if self.lag else "t"
        if self.word is None:
            return f"Q({when}) = {('none', *QUESTIONS)[int(value)]}"
        return f'"{self.word}" {"in" if value else "not in"} {when}'


class TaskData(NamedTuple):
    """One task's data. In `values`, a word is 0 or 1, and a question is its place in QUESTIONS from 1, or 0."""

    turns: np.ndarray  # the position in the log of each row's turn t
    values: sparse.csr_array
    labels: np.ndarray
    features: list[Feature]


class PaperFeatures:
    def __init__(self, turns: Sequence[Turn]) -> None:
        self._labels = np.array([turn.problem for turn in turns])
        self._previous = np.array([-1 if position is None else position for position in neighbours(turns)[0]])
        binarizer = MultiLabelBinarizer(sparse_output=True)
        self._bags = sparse.csr_array(binarizer.fit_transform([words(" ".join(turn.user)) for turn in turns]))
        self._lexicon = binarizer.classes_.tolist()
        self._questions = np.zeros((len(turns), HISTORY), int)
        self._questions[:, 0] = [QUESTIONS.index(turn.question) + 1 for turn in turns]
        for lag in range(1, HISTORY):
            self._questions[:, lag] = np.where(self._previous >= 0, self._questions[self._previous, lag - 1], 0)

    def patterns(self, task: Task) -> TaskData:
        """Build a task's data. Tasks about the previous turn leave out each dialogue's first turn."""
        turns = np.arange(len(self._labels)) if task.target == "current" else np.flatnonzero(self._previous >= 0)
        blocks, features = [], []
        for name in task.features:
            if name == "6Q":
                blocks.append(sparse.csr_array(self._questions[turns]))
                features += [Feature(lag, None) for lag in range(HISTORY)]
            else:
                lag = int(name == "BoW t-1")
                blocks.append(self._bags[self._previous[turns] if lag else turns])
                features += [Feature(lag, word) for word in self._lexicon]
        labels = self._labels[turns if task.target == "current" else self._previous[turns]]
        return TaskData(turns, sparse.hstack(blocks, format="csr"), labels, features)
