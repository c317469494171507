"""The random forest (Breiman 2001), as plain arrays that a saved model can hold."""

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.estimators.algorithms import trees
from neuroddx.estimators.algorithms.class_weights import class_weights
from neuroddx.estimators.base import Classifier


class ForestClassifier(Classifier):
    """A random forest of Gini trees, each grown on a bootstrap sample.

    It agrees with scikit-learn's forest, but is several times faster and can be stored without pickle. The defaults
    of `n_estimators` and `max_features` are Tong's.

    Parameters
    ----------
    n_estimators : int, default=500
        The number of trees.
    max_depth : int or None, default=None
        The greatest depth of a tree. None grows it until its leaves are pure.
    max_features : float or None, default=None
        The share of the features that a node tries. None means sqrt(n_features) of them.
    min_samples_leaf : int, default=1
        The fewest distinct samples in a leaf.
    min_samples_split : int, default=2
        The fewest distinct samples in a node that is split.
    balanced : bool, default=True
        Whether each bootstrap sample draws on every class equally often.
    random_state : int or None, default=None
        Seeds the bootstrap samples and the features tried.

    Attributes
    ----------
    roots_ : ndarray of shape (n_estimators,)
        Where each tree starts in the arrays of nodes, which hold the trees end to end.
    feature_ : ndarray of shape (n_nodes,)
        The feature that each node splits on, or -1 for a leaf.
    threshold_ : ndarray of shape (n_nodes,)
        A sample goes right if its feature is above this.
    left_ : ndarray of shape (n_nodes,)
        The left child, counted from the tree's root. The right child follows it.
    shares_ : ndarray of shape (n_nodes, n_classes)
        Each class's share of the node's bootstrap samples.
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    Breiman (2001), for the method.

    Tong et al. (2017). Five-class differential diagnostics of neurodegenerative diseases using random undersampling
    boosting. NeuroImage: Clinical 15.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from neuroddx.estimators import ForestClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> X = scale(X)
    >>> model = ForestClassifier(n_estimators=50, random_state=0).fit(X, y)
    >>> model.predict(X[[0, 100, 170]])
    array([0, 1, 2])
    """

    def __init__(
        self,
        *,
        n_estimators: int = 500,
        max_depth: int | None = None,
        max_features: float | None = None,
        min_samples_leaf: int = 1,
        min_samples_split: int = 2,
        balanced: bool = True,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.min_samples_split = min_samples_split
        self.balanced = balanced
        self.random_state = random_state

    def _fit(self, x: Array, labels: Array) -> None:
        rng = np.random.default_rng(self.random_state)
        rows, features = x.shape
        columns, order = trees.sorted_columns(x)
        ranks = np.argsort(order, axis=1).astype(np.uint32)
        codes = labels.astype(np.uint32)
        features_per_node = self._features_per_node(features)
        weights = class_weights(labels) if self.balanced else np.ones(rows)

        forest = []
        for times_drawn in rng.multinomial(rows, weights / rows, self.n_estimators):
            tree = trees.grow_forest_tree(
                columns,
                order,
                ranks,
                codes,
                times_drawn.astype(float),
                len(self.classes_),
                features_per_node,
                self.max_depth or rows,
                self.min_samples_leaf,
                self.min_samples_split,
                rng.integers(2**31),
            )
            forest.append(tree)

        feature, threshold, left, shares = zip(*forest, strict=True)
        node_counts = [len(nodes) for nodes in feature]
        self.roots_ = np.cumsum([0, *node_counts[:-1]])
        self.feature_ = np.concatenate(feature)
        self.threshold_ = np.concatenate(threshold)
        self.left_ = np.concatenate(left)
        self.shares_ = np.concatenate(shares)

    def _features_per_node(self, features: int) -> int:
        count = self.max_features * features if self.max_features else np.sqrt(features)
        return max(int(count), 1)

    def _probabilities(self, x: Array) -> Array:
        votes = trees.votes(x, self.roots_, self.feature_, self.threshold_, self.left_, self.shares_)
        return votes / votes.sum(axis=1, keepdims=True)
