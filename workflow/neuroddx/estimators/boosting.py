"""Gradient-boosted trees, through LightGBM."""

import numpy as np
lazy import lightgbm

from neuroddx.core.geometry import Array
from neuroddx.estimators.algorithms.class_weights import class_weights
from neuroddx.estimators.base import Classifier


class BoostingClassifier(Classifier):
    """`max_features` is the share of columns a tree sees; by default about 3 sqrt(columns) of them.

    `model_` is LightGBM's own text form, which needs no pickle.
    """

    def __init__(
        self, *, n_estimators: int = 100, learning_rate: float = 0.1, max_depth: int = 4,
        max_features: float | None = None, min_samples_leaf: int = 10, balanced: bool = True,
        random_state: int | None = None,
    ) -> None:  # fmt: skip
        self.n_estimators, self.learning_rate, self.max_depth = n_estimators, learning_rate, max_depth
        self.max_features, self.min_samples_leaf = max_features, min_samples_leaf
        self.balanced, self.random_state = balanced, random_state

    def _fit(self, x: Array, labels: Array) -> None:

        settings = {
            "objective": "multiclass",
            "num_class": len(self.classes_),
            "learning_rate": self.learning_rate,
            "max_depth": self.max_depth,
            "feature_fraction": self.max_features or min(3 / np.sqrt(x.shape[1]), 0.7),
            "min_data_in_leaf": max(min(self.min_samples_leaf, len(x) // 10), 1),
            "lambda_l2": 1.0,
            "max_bin": 63,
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
        data = lightgbm.Dataset(x, labels, weight=class_weights(labels) if self.balanced else None)
        self.model_ = lightgbm.train(settings, data, self.n_estimators, keep_training_booster=True).model_to_string()

    def _probabilities(self, x: Array) -> Array:

        return np.asarray(lightgbm.Booster(model_str=self.model_).predict(x, num_threads=1))
