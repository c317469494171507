"""SMOTE (Chawla 2002) in front of a support vector machine."""

import numpy as np
lazy from imblearn.over_sampling import SMOTE, RandomOverSampler

from neuroddx.core.geometry import Array
from neuroddx.estimators.base import Classifier
from neuroddx.estimators.svm import SVMClassifier


class SMOTEClassifier(Classifier):
    """Fills every class up to the largest with points between neighbours, then trains a linear SVM."""

    def __init__(self, *, k_neighbors: int = 5, C: float = 3.0, random_state: int | None = None) -> None:
        self.k_neighbors, self.C, self.random_state = k_neighbors, C, random_state

    def _fit(self, x: Array, labels: Array) -> None:

        neighbours = min(self.k_neighbors, int(np.bincount(labels).min()) - 1)
        sampler = SMOTE(k_neighbors=neighbours) if neighbours else RandomOverSampler()
        sampler.set_params(random_state=self.random_state)
        self.svm_ = SVMClassifier(C=self.C, balanced=False).fit(*sampler.fit_resample(x, labels))

    def _probabilities(self, x: Array) -> Array:
        return self.svm_.predict_proba(x)
