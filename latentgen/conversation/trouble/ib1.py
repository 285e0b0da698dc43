"""IB1-IG: nearest neighbours by the overlap metric, with features weighted by their gain ratio."""

from typing import Any, Self

import numpy as np
from scipy import sparse, special

from latentgen.conversation.trouble.symbols import SymbolicClassifier

_BLOCK = 1 << 19  # distances at a time, so that they stay in the processor's cache
_DENSE_SHARE = 0.04  # symbols that are commoner than this are quicker in a dense product
_MOST_DENSE = 256


class IB1IG(SymbolicClassifier):
    """A nearest-neighbour classifier. As in TiMBL, all the nearest patterns vote, and the next nearest break a tie.

    After `fit`, `feature_weights_` holds the gain ratios.
    """

    def fit(self, X: Any, y: Any) -> Self:
        symbols, labels = self._learn_symbols(X, y)
        classes = np.eye(len(self.classes_))[labels]
        self.class_counts_ = classes.sum(axis=0)
        self.feature_weights_ = self._gain_ratios(symbols.T @ classes)
        first, pattern = _distinct_rows(symbols)
        self.memory_ = symbols[first]
        self.votes_ = np.zeros((len(first), len(self.classes_)))
        np.add.at(self.votes_, (pattern, labels), 1)
        return self

    def predict(self, X: Any) -> np.ndarray:
        values = self._check_values(X)
        first, pattern = _distinct_rows(values)
        queries, memory, own_weight = self._distance_terms(values[first])
        frequency = np.diff(memory.indptr)
        commonest = np.argsort(-frequency)[:_MOST_DENSE]
        dense = np.isin(np.arange(len(frequency)), commonest[frequency[commonest] > _DENSE_SHARE * len(own_weight)])
        dense_memory = np.vstack([memory[dense].toarray(), own_weight])
        dense_queries = np.hstack([queries[:, dense].toarray(), np.ones((len(first), 1), np.float32)])
        sparse_memory, sparse_queries = memory[~dense], queries[:, ~dense]
        winners, step = [], max(_BLOCK // len(own_weight), 1)
        for start in range(0, len(first), step):
            distances = (sparse_queries[start : start + step] @ sparse_memory).toarray()
            distances += dense_queries[start : start + step] @ dense_memory
            winners.append(self._vote(distances))
        return self.classes_[np.concatenate(winners)[pattern]]

    def _distance_terms(self, values: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array, np.ndarray]:
        """Return terms such that `queries @ memory + own_weight` is the distance, less a constant for each query.

        A stored symbol costs its weight where the query has 0, nothing more than 0 would where the query has another
        symbol, and saves its weight where the query has the same.
        """
        weights = self.feature_weights_[self.symbol_features_]
        # Whole numbers whose sums fit in a float32 add up exactly in any order, so equal distances stay equal.
        heaviest = max((self.memory_ @ weights).max(), 1e-9)
        weights = np.floor(weights * (2**23 / heaviest)).astype(np.float32)
        in_same_feature = (values != 0).astype(np.float32)[:, self.symbol_features_]
        queries = (self._encode(values) + in_same_feature) @ sparse.diags_array(-weights)
        return queries.tocsr(), self.memory_.T.tocsr(), self.memory_ @ weights

    def _vote(self, distances: np.ndarray) -> np.ndarray:
        votes = self._take_nearest(distances)
        # A tie that the next distance does not break goes to the commoner class.
        winners = np.argmax(np.where(_leading(votes), self.class_counts_, -1), axis=1)
        if len(tied := np.flatnonzero(_leading(votes).sum(axis=1) > 1)):
            wider = _leading(votes[tied] + self._take_nearest(distances[tied]))
            winners[tied] = np.where(wider.sum(axis=1) == 1, wider.argmax(axis=1), winners[tied])
        return winners

    def _take_nearest(self, distances: np.ndarray) -> np.ndarray:
        """Return the votes of each row's nearest patterns, and set their distances to infinity."""
        nearest = np.flatnonzero(distances == distances.min(axis=1, keepdims=True))
        rows, patterns = np.divmod(nearest, distances.shape[1])
        votes = np.zeros((len(distances), len(self.classes_)))
        np.add.at(votes, rows, self.votes_[patterns])
        distances[rows, patterns] = np.inf
        return votes

    def _gain_ratios(self, counts: np.ndarray) -> np.ndarray:
        """Compute each feature's gain ratio from the count of each symbol in each class."""
        of_zero = np.tile(self.class_counts_, (self.n_features_in_, 1))
        np.subtract.at(of_zero, self.symbol_features_, counts)
        joint = np.vstack([counts, of_zero]) / self.class_counts_.sum()
        features = np.concatenate([self.symbol_features_, np.arange(self.n_features_in_)])
        split_entropy = np.bincount(features, special.entr(joint.sum(axis=1)))
        joint_entropy = np.bincount(features, special.entr(joint).sum(axis=1))
        gain = special.entr(self.class_counts_ / self.class_counts_.sum()).sum() + split_entropy - joint_entropy
        return np.divide(gain.clip(0), split_entropy, out=np.zeros_like(gain), where=split_entropy > 1e-12)


def _leading(votes: np.ndarray) -> np.ndarray:
    return votes == votes.max(axis=1, keepdims=True)


def _distinct_rows(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return each distinct row's first index, and which of them each row equals. Rows are compared by 64-bit hash."""
    mixed = matrix.data.astype(np.float64).view(np.uint64) ^ matrix.indices.astype(np.uint64)
    for multiplier in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53, 0x9E3779B97F4A7C15):
        mixed = (mixed ^ (mixed >> 32)) * np.uint64(multiplier)
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mixed)])
    _, first, which = np.unique(np.diff(running[matrix.indptr]), return_index=True, return_inverse=True)
    return first, which
