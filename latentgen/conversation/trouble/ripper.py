"""RIPPER (Cohen, 1995) as a scikit-learn classifier."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import check_random_state

from latentgen.conversation.trouble.rule_search import RuleSearch
from latentgen.conversation.trouble.symbols import SymbolicClassifier


class Rule(NamedTuple):
    conditions: tuple[tuple[int, float], ...]  # features, and the values that they must have
    label: Any
    right: int  # training rows that it decides rightly, among those that no earlier rule took
    wrong: int


class Ripper(SymbolicClassifier):
    """Learns rules for each class from the rarest up; the commonest is the default.

    After `fit`, `rules_` lists them in the order that they are tried. The last has no conditions.
    """

    def __init__(self, optimizations: int = 2, min_covered: int = 2, random_state: Any = 0) -> None:
        self.optimizations = optimizations
        self.min_covered = min_covered
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        symbols, labels = self._learn_symbols(X, y)
        random = check_random_state(self.random_state)
        # The search numbers its conditions as the symbols, and then as each feature's being 0.
        conditions = [*zip(self.symbol_features_.tolist(), self.symbol_values_.tolist(), strict=True)]
        conditions += [(feature, 0.0) for feature in range(self.n_features_in_)]
        *rarer, default = np.argsort(np.bincount(labels), kind="stable")
        self.rules_: list[Rule] = []
        for label in rarer:
            search = RuleSearch(symbols, self.symbol_features_, labels == label, self.min_covered, random)
            left = np.ones(len(labels), bool)
            for rule in search.learn(self.optimizations):
                taken = left & search.covers(rule)
                self._add_rule([conditions[number] for number in rule], label, labels[taken])
                left &= ~taken
            symbols, labels = symbols[left], labels[left]
        self._add_rule([], default, labels)
        return self

    def predict(self, X: Any) -> np.ndarray:
        values = self._check_values(X).tocsc()
        predicted = np.empty(values.shape[0], self.classes_.dtype)
        for rule in reversed(self.rules_):
            features, wanted = [feature for feature, _ in rule.conditions], [value for _, value in rule.conditions]
            predicted[(values[:, features].toarray() == wanted).all(axis=1)] = rule.label
        return predicted

    def _add_rule(self, conditions: list[tuple[int, float]], label: int, taken: np.ndarray) -> None:
        right = int(np.sum(taken == label))
        self.rules_.append(Rule(tuple(conditions), self.classes_[label], right, len(taken) - right))
