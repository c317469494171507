"""RUSBoost (Seiffert 2010) as AdaBoost.M2 with the pseudo-loss, as Tong 2017 gives it."""

import numpy as np

from neuroddx.core.compiled import exact_kernel
from neuroddx.core.geometry import Array
from neuroddx.estimators.algorithms import trees
from neuroddx.estimators.base import Classifier


@exact_kernel
def boost(mislabel: Array, said: Array, labels: Array) -> float:
    """One round's vote, log(1 / alpha). Updates the weight of each (sample, wrong label) pair in place."""
    loss = total = 0.0
    for row in range(len(labels)):
        for label in range(said.shape[1]):
            loss += 0.5 * mislabel[row, label] * (1 - said[row, labels[row]] + said[row, label])
    loss = min(max(loss, 1e-4), 0.5)
    vote = np.log((1 - loss) / loss)
    for row in range(len(labels)):
        for label in range(said.shape[1]):
            mislabel[row, label] *= np.exp(-0.5 * vote * (1 + said[row, labels[row]] - said[row, label]))
            total += mislabel[row, label]
    for row in range(len(labels)):
        for label in range(said.shape[1]):
            mislabel[row, label] /= total
    return float(vote)


@exact_kernel
def _rounds(
    x: Array, columns: Array, order: Array, labels: Array, mislabel: Array, drawn: Array, seen: Array, left: Array,
    feature: Array, threshold: Array, shares: Array,
) -> None:  # fmt: skip
    """Round k grows tree k on the samples `drawn[k]` and the columns `seen[k]`."""
    sample = np.empty((seen.shape[1], drawn.shape[1] + 1), np.uint32)
    for k in range(len(drawn)):
        chosen, weight, said = np.zeros(len(x), np.uint8), np.zeros(len(x)), np.zeros(mislabel.shape)
        for row in drawn[k]:
            chosen[row], weight[row] = 1, mislabel[row].sum()
        total = weight.sum()
        for row in drawn[k]:
            weight[row] = weight[row] / total + 1e-12
        trees.keep_sorted(order, seen[k], chosen, sample)
        trees.grow(columns, seen[k], sample, labels, weight, feature[k], threshold[k], shares[k])
        trees.add_votes(x, np.zeros(1, np.int64), feature[k], threshold[k], left, shares[k], said)
        vote = boost(mislabel, said, labels)
        for node in range(shares.shape[1]):
            for label in range(shares.shape[2]):
                shares[k, node, label] *= vote


class RUSBoostClassifier(Classifier):
    """Boosted trees, each grown on a random sample with as many of every class as the smallest has.

    A round that is no better than chance gets no vote, and boosting goes on. In a table wider than
    `max_features`, each tree sees that many columns, drawn at random.
    """

    def __init__(
        self, *, n_estimators: int = 500, max_depth: int = 4, max_features: int = 1000, random_state: int | None = None
    ) -> None:
        self.n_estimators, self.max_depth = n_estimators, max_depth
        self.max_features, self.random_state = max_features, random_state

    def _fit(self, x: Array, labels: Array) -> None:
        rng, counts = np.random.default_rng(self.random_state), np.bincount(labels)

        def draws(among: Array, count: int) -> Array:
            return np.ascontiguousarray(rng.permuted(np.tile(among, (self.n_estimators, 1)), axis=1)[:, :count])

        drawn = np.hstack([draws(np.flatnonzero(labels == k), int(counts.min())) for k in range(len(counts))])
        seen = draws(np.arange(x.shape[1]), self.max_features)  # their order breaks ties, common in small samples
        shape = (self.n_estimators, 2 ** (self.max_depth + 1) - 1)
        self.feature_, self.threshold_ = np.zeros(shape, np.int32), np.zeros(shape)
        self.shares_ = np.zeros((*shape, len(counts)))
        mislabel = (labels[:, None] != np.arange(len(counts))) / (len(x) * (len(counts) - 1))
        data = trees.as_rows(x), *trees.sorted_columns(x), labels.astype(np.uint32)
        _rounds(*data, mislabel, drawn, seen, self._left(), self.feature_, self.threshold_, self.shares_)

    def _left(self) -> Array:
        return 2 * np.arange(self.feature_.shape[1], dtype=np.int32) + 1

    def _probabilities(self, x: Array) -> Array:
        count, size = self.feature_.shape
        nodes = self.feature_.ravel(), self.threshold_.ravel(), np.tile(self._left(), count)
        total = trees.votes(x, np.arange(count) * size, *nodes, self.shares_.reshape(count * size, -1)) + 1e-12
        return total / total.sum(axis=1, keepdims=True)
