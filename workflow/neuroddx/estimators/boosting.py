"""Gradient-boosted trees, through LightGBM."""

import numpy as np
lazy import lightgbm

from neuroddx.core.geometry import Array
from neuroddx.estimators.algorithms.class_weights import class_weights
from neuroddx.estimators.base import Classifier

# These were chosen by hand.
FEATURES_PER_SQRT = 3  # by default a tree sees this many times sqrt(features) columns,
MAX_FEATURE_SHARE = 0.7  # but no larger share of them than this
MIN_LEAVES = 10  # in a small table the smallest leaf shrinks, so that this many leaves would fit
LEAF_L2_PENALTY = 1.0
HISTOGRAM_BINS = 63  # LightGBM's default is 255; fewer are faster


class BoostingClassifier(Classifier):
    """Gradient-boosted trees with a softmax loss.

    Parameters
    ----------
    n_estimators : int, default=100
        Rounds of boosting. Each adds one tree for each class.
    learning_rate : float, default=0.1
        The factor on each tree's contribution.
    max_depth : int, default=4
        The greatest depth of a tree.
    max_features : float or None, default=None
        The share of the features that a tree sees. None means 3 sqrt(n_features) of them, and at most 70 %.
    min_samples_leaf : int, default=10
        The fewest samples in a leaf. It is lowered to a tenth of the samples in a small table.
    balanced : bool, default=True
        Whether to weight samples so that every class counts equally.
    random_state : int or None, default=None
        Seeds the choice of features. None is the same as 0.

    Attributes
    ----------
    model_ : str
        The trees in LightGBM's own text form, which can be stored without pickle.
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    Lampe et al. (2022). Comparative analysis of machine learning algorithms for multi-syndrome classification of
    neurodegenerative syndromes. Alzheimer's Research & Therapy 14.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from neuroddx.estimators import BoostingClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> X = scale(X)
    >>> model = BoostingClassifier(n_estimators=30).fit(X, y)
    >>> model.predict(X[[0, 100, 170]])
    array([0, 1, 2])
    """

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        max_depth: int = 4,
        max_features: float | None = None,
        min_samples_leaf: int = 10,
        balanced: bool = True,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.balanced = balanced
        self.random_state = random_state

    def _fit(self, x: Array, labels: Array) -> None:
        rows, features = x.shape
        default_feature_share = min(FEATURES_PER_SQRT / np.sqrt(features), MAX_FEATURE_SHARE)
        parameters = {
            "objective": "multiclass",
            "num_class": len(self.classes_),
            "learning_rate": self.learning_rate,
            "max_depth": self.max_depth,
            "feature_fraction": self.max_features or default_feature_share,
            "min_data_in_leaf": max(min(self.min_samples_leaf, rows // MIN_LEAVES), 1),
            "lambda_l2": LEAF_L2_PENALTY,
            "max_bin": HISTOGRAM_BINS,
            "min_data_in_bin": 1,
            "feature_pre_filter": False,
            "force_col_wise": True,
            "deterministic": True,
            "num_threads": 1,
            "seed": self.random_state or 0,
            "verbose": -1,
        }
        if not np.ptp(x, axis=0).any():  # LightGBM refuses a table with nothing to split on
            x = np.random.default_rng(0).normal(size=x.shape)
        weights = class_weights(labels) if self.balanced else None
        dataset = lightgbm.Dataset(x, labels, weight=weights)
        booster = lightgbm.train(parameters, dataset, self.n_estimators, keep_training_booster=True)
        self.model_ = booster.model_to_string()

    def _probabilities(self, x: Array) -> Array:
        booster = lightgbm.Booster(model_str=self.model_)
        return np.asarray(booster.predict(x, num_threads=1))
