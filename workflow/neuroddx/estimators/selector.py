"""Sparse feature selection as a scikit-learn transformer."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from neuroddx.core.geometry import Array
from neuroddx.estimators.algorithms.sparse_regression import select


class SparseSelector(SelectorMixin, BaseEstimator):
    """Keeps the features that get any weight in a regression of the one-hot classes with l1 and l2,1 penalties.

    Every class counts equally, and at least one feature is kept.

    Parameters
    ----------
    strength : float, default=1.0
        A factor on both penalties. Higher keeps fewer features.

    Attributes
    ----------
    support_ : ndarray of bool, of shape (n_features,)
        The features that are kept.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    Tong et al. (2017). Five-class differential diagnostics of neurodegenerative diseases using random undersampling
    boosting. NeuroImage: Clinical 15. Section 2.4.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from neuroddx.estimators import SparseSelector
    >>> X, y = load_wine(return_X_y=True)
    >>> X = scale(X)
    >>> SparseSelector(strength=8).fit_transform(X, y).shape
    (178, 5)
    """

    def __init__(self, *, strength: float = 1.0) -> None:
        self.strength = strength

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Select among standardised features `X`, shaped (n_samples, n_features), given their class labels `y`."""
        x, labels = validate_data(self, X, y, dtype=np.float64)
        self.support_ = select(x, labels, self.strength)
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
