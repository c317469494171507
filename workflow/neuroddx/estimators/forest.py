"""The random forest (Breiman 2001), as plain arrays that a saved model can hold."""

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.estimators.algorithms import trees
from neuroddx.estimators.algorithms.class_weights import class_weights
from neuroddx.estimators.base import Classifier


class ForestClassifier(Classifier):
    """`max_features` is the share of columns that a node tries; by default sqrt(columns) of them.

    If `balanced`, each tree's bootstrap sample draws on every class equally often.
    """

    def __init__(
        self, *, n_estimators: int = 500, max_depth: int | None = None, max_features: float | None = None,
        min_samples_leaf: int = 1, min_samples_split: int = 2, balanced: bool = True, random_state: int | None = None,
    ) -> None:  # fmt: skip
        self.n_estimators, self.max_depth, self.max_features = n_estimators, max_depth, max_features
        self.min_samples_leaf, self.min_samples_split = min_samples_leaf, min_samples_split
        self.balanced, self.random_state = balanced, random_state

    def _fit(self, x: Array, labels: Array) -> None:
        rng, (rows, width) = np.random.default_rng(self.random_state), x.shape
        columns, order = trees.sorted_columns(x)
        data = columns, order, np.argsort(order, axis=1).astype(np.uint32), labels.astype(np.uint32)
        tries = max(int(self.max_features * width if self.max_features else np.sqrt(width)), 1)
        limits = len(self.classes_), tries, self.max_depth or rows, self.min_samples_leaf, self.min_samples_split
        chances = (class_weights(labels) if self.balanced else np.ones(rows)) / rows
        grown = [
            trees.grow_random(*data, drawn.astype(float), *limits, rng.integers(2**31))
            for drawn in rng.multinomial(rows, chances, self.n_estimators)
        ]
        self.roots_ = np.cumsum([0] + [len(tree[0]) for tree in grown[:-1]])
        self.feature_, self.threshold_, self.left_, self.shares_ = map(np.concatenate, zip(*grown, strict=True))

    def _probabilities(self, x: Array) -> Array:
        total = trees.votes(x, self.roots_, self.feature_, self.threshold_, self.left_, self.shares_)
        return total / total.sum(axis=1, keepdims=True)
