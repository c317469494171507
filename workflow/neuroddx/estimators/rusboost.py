"""RUSBoost (Seiffert 2010) as AdaBoost.M2 with the pseudo-loss, as Tong 2017 gives it in section 2.5."""

import numpy as np

from neuroddx.core.compiled import exact_kernel
from neuroddx.core.geometry import Array
from neuroddx.estimators.algorithms import trees
from neuroddx.estimators.base import Classifier

MIN_PSEUDO_LOSS = 1e-4  # keeps a perfect tree's vote finite; chosen by hand
CHANCE_PSEUDO_LOSS = 0.5  # a tree with this loss, or a worse one, gets a vote of zero


@exact_kernel
def boost(mislabel_weights: Array, probabilities: Array, labels: Array) -> float:
    """One round of AdaBoost.M2. Returns the tree's vote, log(1 / alpha), and updates `mislabel_weights` in place.

    `mislabel_weights` has a weight for each pair of a sample and a wrong label, and sums to one. It and the tree's
    `probabilities` are shaped (samples, classes).
    """
    loss = 0.0
    for row in range(len(labels)):
        for label in range(probabilities.shape[1]):
            error = 1 - probabilities[row, labels[row]] + probabilities[row, label]
            loss += 0.5 * mislabel_weights[row, label] * error
    loss = min(max(loss, MIN_PSEUDO_LOSS), CHANCE_PSEUDO_LOSS)
    vote = np.log((1 - loss) / loss)

    total = 0.0
    for row in range(len(labels)):
        for label in range(probabilities.shape[1]):
            correctness = 1 + probabilities[row, labels[row]] - probabilities[row, label]
            mislabel_weights[row, label] *= np.exp(-0.5 * vote * correctness)
            total += mislabel_weights[row, label]
    for row in range(len(labels)):
        for label in range(probabilities.shape[1]):
            mislabel_weights[row, label] /= total
    return float(vote)


@exact_kernel
def _boost_trees(
    x: Array,
    columns: Array,
    order: Array,
    labels: Array,
    mislabel_weights: Array,
    samples: Array,
    candidates: Array,
    left: Array,
    feature: Array,
    threshold: Array,
    shares: Array,
) -> None:
    """Fill `feature`, `threshold` and `shares`. Round k grows tree k on `samples[k]` and features `candidates[k]`."""
    sample_order = np.empty((candidates.shape[1], samples.shape[1] + 1), np.uint32)
    for k in range(len(samples)):
        in_sample = np.zeros(len(x), np.uint8)
        weights = np.zeros(len(x))
        for row in samples[k]:
            in_sample[row] = 1
            weights[row] = mislabel_weights[row].sum()
        total = weights.sum()
        for row in samples[k]:
            weights[row] = weights[row] / total + 1e-12  # so that no node has a weight of zero
        trees.filter_order(order, candidates[k], in_sample, sample_order)
        trees.grow_shallow_tree(
            columns, candidates[k], sample_order, labels, weights, feature[k], threshold[k], shares[k]
        )

        probabilities = np.zeros(mislabel_weights.shape)
        trees.add_votes(x, np.zeros(1, np.int64), feature[k], threshold[k], left, shares[k], probabilities)
        vote = boost(mislabel_weights, probabilities, labels)
        for node in range(shares.shape[1]):
            for label in range(shares.shape[2]):
                shares[k, node, label] *= vote


class RUSBoostClassifier(Classifier):
    """Boosted trees, each grown on a random sample that has as many of every class as the smallest class has.

    A round that is no better than chance gets no vote, and boosting goes on. imbalanced-learn's class of this name
    boosts by SAMME, not by the AdaBoost.M2 that Tong uses.

    Parameters
    ----------
    n_estimators : int, default=500
        Rounds of boosting. The default is Tong's.
    max_depth : int, default=4
        The greatest depth of a tree.
    max_features : int, default=1000
        In a wider table, each tree sees this many features, drawn at random.
    random_state : int or None, default=None
        Seeds the undersampling and the choice of features.

    Attributes
    ----------
    feature_ : ndarray of shape (n_estimators, n_nodes)
        The feature that each node splits on, or -1 for a leaf. Node k has the children 2k + 1 and 2k + 2.
    threshold_ : ndarray of shape (n_estimators, n_nodes)
        A sample goes right if its feature is above this.
    shares_ : ndarray of shape (n_estimators, n_nodes, n_classes)
        Each class's share of the node's weight, times the tree's vote.
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    Seiffert et al. (2010), for the method.

    Tong et al. (2017). Five-class differential diagnostics of neurodegenerative diseases using random undersampling
    boosting. NeuroImage: Clinical 15.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from neuroddx.estimators import RUSBoostClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> X = scale(X)
    >>> model = RUSBoostClassifier(n_estimators=50, random_state=0).fit(X, y)
    >>> model.predict(X[[0, 100, 170]])
    array([0, 1, 2])
    """

    def __init__(
        self, *, n_estimators: int = 500, max_depth: int = 4, max_features: int = 1000, random_state: int | None = None
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.max_features = max_features
        self.random_state = random_state

    def _fit(self, x: Array, labels: Array) -> None:
        rng = np.random.default_rng(self.random_state)
        classes = len(self.classes_)
        smallest_class = int(np.bincount(labels).min())
        samples = np.hstack([self._draw(np.flatnonzero(labels == k), smallest_class, rng) for k in range(classes)])
        # Features are shuffled even when a tree sees them all: their order breaks ties, common in small samples.
        candidates = self._draw(np.arange(x.shape[1]), self.max_features, rng)

        nodes = 2 ** (self.max_depth + 1) - 1
        self.feature_ = np.zeros((self.n_estimators, nodes), np.int32)
        self.threshold_ = np.zeros((self.n_estimators, nodes))
        self.shares_ = np.zeros((self.n_estimators, nodes, classes))
        is_wrong_label = labels[:, None] != np.arange(classes)
        mislabel_weights = is_wrong_label / (len(x) * (classes - 1))
        columns, order = trees.sorted_columns(x)
        _boost_trees(
            trees.as_rows(x),
            columns,
            order,
            labels.astype(np.uint32),
            mislabel_weights,
            samples,
            candidates,
            self._left_children(),
            self.feature_,
            self.threshold_,
            self.shares_,
        )

    def _draw(self, population: Array, count: int, rng: np.random.Generator) -> Array:
        """For each round, up to `count` of the population without replacement. Shaped (rounds, count)."""
        shuffled = rng.permuted(np.tile(population, (self.n_estimators, 1)), axis=1)
        return np.ascontiguousarray(shuffled[:, :count])

    def _left_children(self) -> Array:
        return 2 * np.arange(self.feature_.shape[1], dtype=np.int32) + 1

    def _probabilities(self, x: Array) -> Array:
        rounds, nodes = self.feature_.shape
        votes = trees.votes(
            x,
            roots=np.arange(rounds) * nodes,
            feature=self.feature_.ravel(),
            threshold=self.threshold_.ravel(),
            left=np.tile(self._left_children(), rounds),
            shares=self.shares_.reshape(rounds * nodes, -1),
        )
        votes += 1e-12  # equal probabilities if no tree has a vote
        return votes / votes.sum(axis=1, keepdims=True)
