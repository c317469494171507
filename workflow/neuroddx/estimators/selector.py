"""Sparse selection as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from neuroddx.core.geometry import Array
from neuroddx.estimators.algorithms.sparse_regression import select


class SparseSelector(SelectorMixin, BaseEstimator):
    """Keeps the standardised columns that an l1 + l2,1 regression on the classes uses."""

    def __init__(self, *, strength: float = 1.0) -> None:
        self.strength = strength

    def fit(self, X: Any, y: Any) -> Self:
        x, y = validate_data(self, X, y, dtype=np.float64)
        self.support_ = select(x, y, self.strength)
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
