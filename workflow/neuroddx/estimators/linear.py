"""Class-balanced ridge logistic regression."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from neuroddx.core.geometry import Array
from neuroddx.core.network import softmax
from neuroddx.estimators.base import Classifier

# An ensemble's part need not converge to the last digit.
warnings.filterwarnings("ignore", category=ConvergenceWarning, module=r"sklearn\.linear_model\._logistic")


class LinearClassifier(Classifier):
    """`C` is divided by the number of features, so that one value suits any table."""

    def __init__(self, *, C: float = 10.0) -> None:
        self.C = C

    def _fit(self, x: Array, labels: Array) -> None:
        fitted = LogisticRegression(C=self.C / x.shape[1], class_weight="balanced", max_iter=200).fit(x, labels)
        halves = np.array([[-0.5], [0.5]]) if len(self.classes_) == 2 else np.ones((1, 1))
        self.coef_, self.intercept_ = fitted.coef_ * halves, fitted.intercept_ * halves[:, 0]

    def _probabilities(self, x: Array) -> Array:
        return softmax(x @ self.coef_.T + self.intercept_)
