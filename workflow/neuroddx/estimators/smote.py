"""SMOTE (Chawla 2002) in front of a support vector machine."""

import numpy as np
lazy from imblearn.over_sampling import SMOTE, RandomOverSampler

from neuroddx.core.geometry import Array
from neuroddx.estimators.base import Classifier
from neuroddx.estimators.svm import SVMClassifier


class SMOTEClassifier(Classifier):
    """Oversamples every class to the size of the largest with points between neighbours, then trains a linear SVM.

    Parameters
    ----------
    k_neighbors : int, default=5
        The neighbours among which a new point's other end is drawn. It is lowered to fit the smallest class. If that
        class has one sample, samples are repeated instead.
    C : float, default=3.0
        As in `SVMClassifier`.
    random_state : int or None, default=None
        Seeds the oversampling.

    Attributes
    ----------
    svm_ : SVMClassifier
        The SVM, fitted to the oversampled table.
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    Chawla et al. (2002), for the method.

    Tong et al. (2017). Five-class differential diagnostics of neurodegenerative diseases using random undersampling
    boosting. NeuroImage: Clinical 15.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from neuroddx.estimators import SMOTEClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> X = scale(X)
    >>> model = SMOTEClassifier(random_state=0).fit(X, y)
    >>> model.predict(X[[0, 100, 170]])
    array([0, 1, 2])
    """

    def __init__(self, *, k_neighbors: int = 5, C: float = 3.0, random_state: int | None = None) -> None:
        self.k_neighbors = k_neighbors
        self.C = C
        self.random_state = random_state

    def _fit(self, x: Array, labels: Array) -> None:
        smallest_class = int(np.bincount(labels).min())
        neighbours = min(self.k_neighbors, smallest_class - 1)
        if neighbours:
            sampler = SMOTE(k_neighbors=neighbours, random_state=self.random_state)
        else:
            sampler = RandomOverSampler(random_state=self.random_state)
        oversampled_x, oversampled_labels = sampler.fit_resample(x, labels)
        self.svm_ = SVMClassifier(C=self.C, balanced=False).fit(oversampled_x, oversampled_labels)

    def _probabilities(self, x: Array) -> Array:
        return self.svm_.predict_proba(x)
