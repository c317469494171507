"""Multi-class cost-sensitive k nearest neighbours (Zhang and Zhou 2010)."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from neuroddx.core.geometry import Array
from neuroddx.core.network import softmax
from neuroddx.estimators.base import Classifier


class McKNNClassifier(Classifier):
    """A naive-Bayes posterior from the neighbours' labels, then the class of least expected cost.

    Missing a class costs the inverse of its frequency, which cancels the prior. So the probabilities returned are
    those under equal priors.

    Parameters
    ----------
    n_neighbors : int, default=7
        The number of neighbours, by Euclidean distance. It is lowered to n_samples - 1 in a small table.

    Attributes
    ----------
    members_ : ndarray of shape (n_samples, n_classes)
        The training labels, one-hot.
    index_ : sklearn.neighbors.NearestNeighbors
        The search over the training samples.
    log_likelihood_ : ndarray of shape (n_classes, n_classes)
        The log probability that a sample of the row's class has a neighbour of the column's class.
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    Zhang and Zhou (2010), for the method.

    Tong et al. (2017). Five-class differential diagnostics of neurodegenerative diseases using random undersampling
    boosting. NeuroImage: Clinical 15.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from neuroddx.estimators import McKNNClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> X = scale(X)
    >>> model = McKNNClassifier().fit(X, y)
    >>> model.predict(X[[0, 100, 170]])
    array([0, 1, 2])
    """

    def __init__(self, *, n_neighbors: int = 7) -> None:
        self.n_neighbors = n_neighbors

    def _fit(self, x: Array, labels: Array) -> None:
        self.members_ = np.eye(len(self.classes_))[labels]
        self.index_ = NearestNeighbors(n_neighbors=min(self.n_neighbors, len(x) - 1), algorithm="brute")
        self.index_.fit(x.astype(float))
        pair_counts = self.members_.T @ self._neighbour_counts(None) + 1  # Laplace smoothing
        self.log_likelihood_ = np.log(pair_counts / pair_counts.sum(axis=1, keepdims=True))

    def _neighbour_counts(self, x: Array | None) -> Array:
        """Each row's neighbours in each class, shaped (rows, classes). None means the training rows, each left out."""
        neighbours = self.index_.kneighbors(x, return_distance=False)
        return self.members_[neighbours].sum(axis=1)

    def _probabilities(self, x: Array) -> Array:
        return softmax(self._neighbour_counts(x) @ self.log_likelihood_.T)
