"""What our classifiers share: scikit-learn's input checks, and labels as codes."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from neuroddx.core.geometry import Array


class Classifier(ClassifierMixin, BaseEstimator):
    def _fit(self, x: Array, labels: Array) -> None:
        raise NotImplementedError

    def _probabilities(self, x: Array) -> Array:
        raise NotImplementedError

    def _checked(self, X: Any, y: Any) -> tuple[Array, Array]:
        x, y = validate_data(self, X, y, dtype=np.float32, order="C")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("training needs at least two classes, but y holds one class")
        return x, labels

    def fit(self, X: Any, y: Any) -> Self:
        self._fit(*self._checked(X, y))
        return self

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        return self._probabilities(validate_data(self, X, reset=False, dtype=np.float32, order="C").astype(float))

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


def class_probabilities(model: Any, x: Array, classes: int) -> Array:
    """Probabilities from a model trained on class codes, with zeros for any class that it never saw."""
    said = np.zeros((len(x), classes))
    said[:, model.classes_] = model.predict_proba(x)
    return said
