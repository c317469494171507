"""The default model: class-balanced parts, pooled and calibrated on inner folds."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from neuroddx.core.folds import inner_folds
from neuroddx.core.geometry import Array
from neuroddx.core.network import softmax
from neuroddx.estimators.algorithms.pooling import fit_pool
from neuroddx.estimators.algorithms.sparse_regression import select
from neuroddx.estimators.base import Classifier, class_probabilities
from neuroddx.estimators.boosting import BoostingClassifier
from neuroddx.estimators.dnn import DNNClassifier
from neuroddx.estimators.forest import ForestClassifier
from neuroddx.estimators.linear import LinearClassifier
from neuroddx.estimators.rusboost import RUSBoostClassifier

FLOOR = 0.003  # so that no part can veto a class


class InnerFold(NamedTuple):
    """Features made from one inner training set, for that set and for the rows held out of it."""

    x: Array
    labels: Array
    held_x: Array
    held_labels: Array


def new_parts(seed: int | None) -> dict[str, Classifier]:
    """Parts whose name starts with `sparse` see only the selected features."""
    return {
        "linear": LinearClassifier(),
        "sparse_linear": LinearClassifier(C=30.0),
        "sparse_rusboost": RUSBoostClassifier(n_estimators=300, random_state=seed),
        "boosting": BoostingClassifier(random_state=seed),
        "forest": ForestClassifier(n_estimators=200, random_state=seed),
        "dnn": DNNClassifier(learning_rate=2e-3, batch_size=64, random_state=seed),
    }


def _opinions(parts: dict[str, Classifier], selected: Array, x: Array, classes: int) -> Array:
    """Centred log probabilities, shaped (rows, classes, parts); a class that a part never saw gets the floor."""
    said = [
        class_probabilities(part, x[:, selected] if name.startswith("sparse") else x, classes)
        for name, part in parts.items()
    ]
    logs = np.log(np.stack(said, axis=-1) + FLOOR)
    return logs - logs.mean(axis=1, keepdims=True)


class EnsembleClassifier(Classifier):
    """Two linear models, RUSBoost, gradient boosting, a random forest and the DNN, in a calibrated log-linear pool.

    `priors` is "equal", "observed", or one number a class in the order of `classes_`.
    """

    def __init__(
        self,
        *,
        priors: str | Sequence[float] = "equal",
        cv: int = 3,
        strength: float = 1.0,
        random_state: int | None = None,
    ) -> None:
        self.priors, self.cv, self.strength, self.random_state = priors, cv, strength, random_state

    def _fit_parts(self, x: Array, labels: Array) -> tuple[dict[str, Classifier], Array]:
        selected, parts = select(x, labels, self.strength), new_parts(self.random_state)
        return {
            n: part.fit(x[:, selected] if n.startswith("sparse") else x, labels) for n, part in parts.items()
        }, selected

    def fit(self, X: Any, y: Any, trials: Sequence[InnerFold] | None = None) -> Self:
        """Pass `trials` when the features were themselves learned from the labels, as gradings are."""
        x, labels = self._checked(X, y)
        rows, classes = np.arange(len(x)), len(self.classes_)
        if trials is None:
            folds = inner_folds(labels, rows, rows, self.cv, self.random_state or 0)
            trials = [
                InnerFold(x[f.train], self.classes_[labels[f.train]], x[f.test], self.classes_[labels[f.test]])
                for f in folds
            ]
        self.parts_, self.selected_ = self._fit_parts(x, labels)
        self.weights_, offset = np.full(len(self.parts_), 1 / len(self.parts_)), np.zeros(classes)
        if trials:
            held = [
                _opinions(*self._fit_parts(t.x, self.classes_.searchsorted(t.labels)), t.held_x, classes)
                for t in trials
            ]
            self.weights_, offset = fit_pool(
                np.concatenate(held), self.classes_.searchsorted(np.concatenate([t.held_labels for t in trials]))
            )
        named = {"equal": np.ones(classes), "observed": np.bincount(labels)}
        self.offset_ = offset + np.log(named[self.priors] if isinstance(self.priors, str) else np.asarray(self.priors))
        return self

    def _probabilities(self, x: Array) -> Array:
        opinions = _opinions(self.parts_, self.selected_, x, len(self.classes_))
        return softmax((opinions * self.weights_).sum(axis=-1) + self.offset_)
