"""The base class of RIPPER and IB1-IG, for categorical features. A symbol is one value of one feature."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


class SymbolicClassifier(ClassifierMixin, BaseEstimator):
    """Takes a dense or sparse matrix of codes. Only values other than 0 are stored, so make 0 the commonest."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.categorical = True
        return tags

    def _learn_symbols(self, X: Any, y: Any) -> tuple[sparse.csr_array, np.ndarray]:
        """Fit a one-hot encoding of the values other than 0. Return the encoded rows and their class indices."""
        X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        values = _canonical(X)
        self.values_ = np.unique(values.data)
        self.symbols_ = np.unique(self._keys(values))
        self.symbol_features_, ranks = np.divmod(self.symbols_, max(len(self.values_), 1))
        self.symbol_values_ = self.values_[ranks]
        return self._encode(values), labels

    def _check_values(self, X: Any) -> sparse.csr_array:
        check_is_fitted(self)
        return _canonical(validate_data(self, X, accept_sparse="csr", reset=False))

    def _encode(self, values: sparse.csr_array) -> sparse.csr_array:
        """One-hot encode the values. One that training never saw has no column."""
        shape = (values.shape[0], len(self.symbols_))
        if not len(self.symbols_):
            return sparse.csr_array(shape, dtype=np.float32)
        columns = np.searchsorted(self.symbols_, self._keys(values)).clip(max=len(self.symbols_) - 1)
        known = (self.symbol_features_[columns] == values.indices) & (self.symbol_values_[columns] == values.data)
        encoded = sparse.csr_array((known.astype(np.float32), columns, values.indptr.copy()), shape)
        encoded.eliminate_zeros()
        return encoded

    def _keys(self, values: sparse.csr_array) -> np.ndarray:
        return values.indices.astype(np.int64) * len(self.values_) + np.searchsorted(self.values_, values.data)


def _canonical(matrix: Any) -> sparse.csr_array:
    values = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    values.sum_duplicates()
    values.eliminate_zeros()
    return values
