"""Class-balanced ridge logistic regression."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from neuroddx.core.geometry import Array
from neuroddx.core.network import softmax
from neuroddx.estimators.base import Classifier

MAX_ITERATIONS = 200  # of L-BFGS; twice scikit-learn's default

# An ensemble's part need not converge to the last digit.
warnings.filterwarnings("ignore", category=ConvergenceWarning, module=r"sklearn\.linear_model\._logistic")


class LinearClassifier(Classifier):
    """Multinomial logistic regression with an l2 penalty, in which every class counts equally.

    scikit-learn's `LogisticRegression` fits it. Only the coefficients are kept, so it can be stored without pickle.

    Parameters
    ----------
    C : float, default=10.0
        The inverse of the penalty's strength. It is divided by the number of features, so that one value suits
        any table.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_features)
        Each class's coefficients. There is a row for each class even when there are only two.
    intercept_ : ndarray of shape (n_classes,)
        Each class's intercept.
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from neuroddx.estimators import LinearClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> X = scale(X)
    >>> model = LinearClassifier().fit(X, y)
    >>> model.predict(X[[0, 100, 170]])
    array([0, 1, 2])
    >>> model.coef_.shape
    (3, 13)
    """

    def __init__(self, *, C: float = 10.0) -> None:
        self.C = C

    def _fit(self, x: Array, labels: Array) -> None:
        regression = LogisticRegression(C=self.C / x.shape[1], class_weight="balanced", max_iter=MAX_ITERATIONS)
        regression.fit(x, labels)
        self.coef_ = regression.coef_.astype(float)
        self.intercept_ = regression.intercept_.astype(float)
        if len(self.classes_) == 2:
            # scikit-learn gives one row, the log odds. Half of it for each class gives the same softmax.
            halves = np.array([-0.5, 0.5])
            self.coef_ = self.coef_ * halves[:, None]
            self.intercept_ = self.intercept_ * halves

    def _probabilities(self, x: Array) -> Array:
        return softmax(x @ self.coef_.T + self.intercept_)
