"""Multi-class cost-sensitive k nearest neighbours (Zhang and Zhou 2010)."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from neuroddx.core.geometry import Array
from neuroddx.core.network import softmax
from neuroddx.estimators.base import Classifier


class McKNNClassifier(Classifier):
    """A naive-Bayes posterior from the neighbours' labels, then the class of least expected cost.

    Missing a class costs the inverse of its frequency, which cancels the prior: the probabilities
    returned are those under equal priors.
    """

    def __init__(self, *, n_neighbors: int = 7) -> None:
        self.n_neighbors = n_neighbors

    def _fit(self, x: Array, labels: Array) -> None:
        self.members_ = np.eye(len(self.classes_))[labels]
        self.index_ = NearestNeighbors(n_neighbors=min(self.n_neighbors, len(x) - 1), algorithm="brute").fit(
            x.astype(float)
        )
        seen = self.members_.T @ self.members_[self.index_.kneighbors(return_distance=False)].sum(axis=1) + 1
        self.log_likelihood_ = np.log(seen / seen.sum(axis=1, keepdims=True))

    def _probabilities(self, x: Array) -> Array:
        return softmax(
            self.members_[self.index_.kneighbors(x, return_distance=False)].sum(axis=1) @ self.log_likelihood_.T
        )
