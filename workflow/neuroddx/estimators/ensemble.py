"""The default model: class-balanced classifiers, pooled and calibrated on inner folds."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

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

# Added to each part's probabilities before the logarithm, so that no part alone can exclude a class. Chosen by hand.
FLOOR = 0.003

type Parts = dict[str, Classifier]


class InnerFold(NamedTuple):
    """Features made from one inner training set: for that set, and for the rows held out of it."""

    x: Array
    labels: Array
    held_x: Array
    held_labels: Array


def new_parts(seed: int | None) -> Parts:
    """The unfitted parts, with settings chosen by hand. Those named `sparse_*` see only the selected features."""
    return {
        "linear": LinearClassifier(),
        "sparse_linear": LinearClassifier(C=30.0),
        "sparse_rusboost": RUSBoostClassifier(n_estimators=300, random_state=seed),
        "boosting": BoostingClassifier(random_state=seed),
        "forest": ForestClassifier(n_estimators=200, random_state=seed),
        "dnn": DNNClassifier(learning_rate=2e-3, batch_size=64, random_state=seed),
    }


class EnsembleClassifier(Classifier):
    """Two logistic regressions, RUSBoost, gradient boosting, a random forest and the DNN, in a log-linear pool.

    Every part is class-balanced. A class's score is a weighted sum of the parts' log probabilities plus an offset.
    The weights and offsets are fitted to held-out predictions from inner folds, which calibrates the result.

    Parameters
    ----------
    priors : {"equal", "observed"} or sequence of float, default="equal"
        The class priors that the probabilities assume: equal, those of the training labels, or one positive number
        for each class in the order of `classes_`.
    cv : int, default=3
        The number of inner folds. With 0, the parts get equal weights and are not calibrated.
    strength : float, default=1.0
        The strength of feature selection for the sparse parts, as in `SparseSelector`.
    random_state : int or None, default=None
        Seeds the inner folds and the parts.

    Attributes
    ----------
    parts_ : dict of str to classifier
        The parts, fitted to all samples.
    selected_ : ndarray of bool, of shape (n_features,)
        The features that the parts named `sparse_*` see.
    weights_ : ndarray of shape (n_classes, n_parts), or (n_parts,) without inner folds
        The weight of each part's log probability.
    offset_ : ndarray of shape (n_classes,)
        What is added to each class's score, including its log prior.
    floor_ : float
        What is added to each part's probabilities before their logarithm.
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    The pool is our own. Its parts, but for the logistic regressions, are classifiers that these papers compare.

    Tong et al. (2017). Five-class differential diagnostics of neurodegenerative diseases using random undersampling
    boosting. NeuroImage: Clinical 15.

    Lampe et al. (2022). Comparative analysis of machine learning algorithms for multi-syndrome classification of
    neurodegenerative syndromes. Alzheimer's Research & Therapy 14.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from neuroddx.estimators import EnsembleClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> X = scale(X)
    >>> model = EnsembleClassifier(cv=2, random_state=0).fit(X, y)
    >>> model.predict(X[[0, 100, 170]])
    array([0, 1, 2])
    >>> list(model.parts_)
    ['linear', 'sparse_linear', 'sparse_rusboost', 'boosting', 'forest', 'dnn']
    """

    def __init__(
        self,
        *,
        priors: str | Sequence[float] = "equal",
        cv: int = 3,
        strength: float = 1.0,
        random_state: int | None = None,
    ) -> None:
        self.priors = priors
        self.cv = cv
        self.strength = strength
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, trials: Sequence[InnerFold] | None = None) -> Self:
        """Train the parts and their pool.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Standardised features.
        y : array-like of shape (n_samples,)
            Class labels.
        trials : sequence of InnerFold, optional
            Inner folds to use in place of `cv` folds of `X`. Pass them when the features were themselves learned
            from the labels, as gradings are, so that held-out rows are truly unseen.

        Returns
        -------
        self
        """
        x, labels = self._check_training_data(X, y)
        priors = self._class_priors(labels)
        if trials is None:
            trials = self._inner_folds(x, labels)
        self.floor_ = FLOOR
        self.parts_, self.selected_ = self._fit_parts(x, labels)
        if trials:
            self.weights_, offset = self._fit_pool(trials)
        else:
            self.weights_ = np.full(len(self.parts_), 1 / len(self.parts_))
            offset = np.zeros(len(self.classes_))
        self.offset_ = offset + np.log(priors)
        return self

    def _inner_folds(self, x: Array, labels: Array) -> list[InnerFold]:
        rows = np.arange(len(x))
        y = self.classes_[labels]
        folds = inner_folds(labels, person=rows, train=rows, count=self.cv, seed=self.random_state or 0)
        return [InnerFold(x[fold.train], y[fold.train], x[fold.test], y[fold.test]) for fold in folds]

    def _fit_parts(self, x: Array, labels: Array) -> tuple[Parts, Array]:
        """The fitted parts, and the mask of selected features."""
        selected = select(x, labels, self.strength)
        parts = new_parts(self.random_state)
        for name, part in parts.items():
            part.fit(_input_of(name, x, selected), labels)
        return parts, selected

    def _fit_pool(self, folds: Sequence[InnerFold]) -> tuple[Array, Array]:
        """The pool's weights and offsets, from new parts trained in each fold and applied to its held-out rows."""
        log_probabilities = []
        for fold in folds:
            parts, selected = self._fit_parts(fold.x, self.classes_.searchsorted(fold.labels))
            log_probabilities.append(_log_probabilities(parts, selected, fold.held_x, len(self.classes_), self.floor_))
        held_labels = np.concatenate([fold.held_labels for fold in folds])
        return fit_pool(np.concatenate(log_probabilities), self.classes_.searchsorted(held_labels))

    def _class_priors(self, labels: Array) -> Array:
        """Numbers in proportion to the priors; they need not sum to one."""
        if isinstance(self.priors, str):
            by_name = {"equal": np.ones(len(self.classes_)), "observed": np.bincount(labels)}
            if self.priors not in by_name:
                raise ValueError(f"priors must be equal, observed or a number for each class, not {self.priors!r}")
            return by_name[self.priors]
        return np.asarray(self.priors)

    def _probabilities(self, x: Array) -> Array:
        log_probabilities = _log_probabilities(self.parts_, self.selected_, x, len(self.classes_), self.floor_)
        return softmax((log_probabilities * self.weights_).sum(axis=-1) + self.offset_)


def _input_of(part_name: str, x: Array, selected: Array) -> Array:
    if part_name.startswith("sparse"):
        return x[:, selected]
    return x


def _log_probabilities(parts: Parts, selected: Array, x: Array, classes: int, floor: float) -> Array:
    """Shaped (rows, classes, parts), and centred over the classes. A class that a part never saw gets `floor`."""
    probabilities = [class_probabilities(part, _input_of(name, x, selected), classes) for name, part in parts.items()]
    logs = np.log(np.stack(probabilities, axis=-1) + floor)
    return logs - logs.mean(axis=1, keepdims=True)
