"""RUSBoost (Seiffert 2010) as AdaBoost.M2 with the pseudo-loss, as Tong 2017 gives it."""

import numpy as np

from neuroddx.geometry import Array
from neuroddx.learning import trees
from neuroddx.learning.estimators.base import Classifier


def boost(mislabel: Array, said: Array, labels: Array) -> tuple[float, Array]:
    """One round's vote, log(1 / alpha), and the new weight of each (sample, wrong label) pair."""
    margin = said[np.arange(len(labels)), labels][:, None] - said
    loss = float(np.clip(0.5 * np.sum(mislabel * (1 - margin)), 1e-4, 0.5))
    alpha = loss / (1 - loss)
    mislabel = mislabel * alpha ** (0.5 * (1 + margin))
    return float(-np.log(alpha)), mislabel / mislabel.sum()


class RUSBoostClassifier(Classifier):
    """Boosted trees, each grown on a random sample with as many of every class as the smallest has.

    A round that is no better than chance gets no vote, and boosting goes on. In a table wider than
    `max_features`, each tree sees that many columns, drawn at random.
    """

    def __init__(
        self, *, n_estimators: int = 500, max_depth: int = 4, max_features: int = 1000, random_state: int | None = None
    ) -> None:
        self.n_estimators, self.max_depth, self.max_features, self.random_state = (
            n_estimators,
            max_depth,
            max_features,
            random_state,
        )

    def _fit(self, x: Array, labels: Array) -> None:
        rng, counts = np.random.default_rng(self.random_state), np.bincount(labels)
        columns = np.array(x.T, order="C")
        order = np.argsort(columns, axis=1, kind="stable").astype(np.uint32)
        shape = (self.n_estimators, 2 ** (self.max_depth + 1) - 1)
        self.feature_, self.threshold_ = np.zeros(shape, np.int32), np.zeros(shape)
        self.shares_ = np.zeros((*shape, len(counts)))
        mislabel = (labels[:, None] != np.arange(len(counts))) / (len(x) * (len(counts) - 1))
        firsts = (np.cumsum(counts) - counts)[:, None] + np.arange(counts.min())
        sample = np.empty((min(len(columns), self.max_features), firsts.size + 1), np.uint32)
        codes = labels.astype(np.uint32)
        for k in range(self.n_estimators):
            chosen = np.zeros(len(x), np.uint8)
            chosen[np.argsort(labels + rng.random(len(x)))[firsts]] = 1
            seen = rng.permutation(len(columns))[
                : self.max_features
            ]  # the order breaks ties, which small samples are full of
            weight = mislabel.sum(axis=1) * chosen
            trees.keep_sorted(order, seen, chosen, sample)
            tree = self.feature_[k], self.threshold_[k], self.shares_[k]
            trees.grow(columns, seen, sample, codes, weight / weight.sum() + 1e-12, *tree)
            vote, mislabel = boost(mislabel, trees.votes(x, *(part[None] for part in tree)), labels)
            self.shares_[k] *= vote

    def _probabilities(self, x: Array) -> Array:
        total = trees.votes(x, self.feature_, self.threshold_, self.shares_) + 1e-12
        return total / total.sum(axis=1, keepdims=True)
