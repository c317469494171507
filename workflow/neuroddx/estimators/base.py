"""What our classifiers share: scikit-learn's input checks, and labels as class codes."""

from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from neuroddx.core.geometry import Array


class ProbabilisticClassifier(Protocol):
    """What evaluation needs of a classifier. Any scikit-learn classifier with `predict_proba` has it."""

    classes_: Array

    def set_params(self, **parameters: object) -> Self: ...

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self: ...

    def predict(self, X: ArrayLike) -> Array: ...

    def predict_proba(self, X: ArrayLike) -> Array: ...


class Classifier(ClassifierMixin, BaseEstimator):
    """The base of our classifiers. A subclass defines `_fit` and `_probabilities`, which get checked arrays."""

    classes_: Array

    def _fit(self, x: Array, labels: Array) -> None:
        """Learn from float32 `x`, shaped (rows, features), and `labels` that index `classes_`."""
        raise NotImplementedError

    def _probabilities(self, x: Array) -> Array:
        """Class probabilities shaped (rows, classes). `x` is float64, rounded to float32 as in training."""
        raise NotImplementedError

    def _check_training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        """Set `classes_`, and return the arguments of `_fit`."""
        x, targets = validate_data(self, X, y, dtype=np.float32, order="C")
        check_classification_targets(targets)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("training needs at least two classes, but y holds one class")
        return x, labels

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train on standardised features `X`, shaped (n_samples, n_features), and their class labels `y`."""
        x, labels = self._check_training_data(X, y)
        self._fit(x, labels)
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """Probabilities shaped (n_samples, n_classes), in the order of `classes_`."""
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, dtype=np.float32, order="C")
        return self._probabilities(x.astype(float))

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class of each sample."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]


def class_probabilities(model: ProbabilisticClassifier, x: Array, classes: int) -> Array:
    """Probabilities shaped (rows, `classes`) from a model trained on class codes; zero for a class it never saw."""
    probabilities = np.zeros((len(x), classes))
    probabilities[:, model.classes_] = model.predict_proba(x)
    return probabilities
