"""Sparse feature selection with l1 and l2,1 penalties (Tong 2017, section 2.4).

scikit-learn has each penalty alone (`Lasso`, `MultiTaskLasso`), but no solver for their sum.
"""

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.estimators.algorithms.class_weights import class_weights

# Each penalty, as a share of the gradient that a feature of pure noise has. Chosen by hand.
L1_SHARE = 0.25
L21_SHARE = 0.5
MAX_HALVINGS = 12  # of the penalties, while they leave no feature

# The solver's settings, chosen by hand.
TOLERANCE = 1e-6  # on the gradient that the penalties leave unexplained
MAX_ITERATIONS = 20_000
POWER_ITERATIONS = 30  # to estimate the Gram matrix's largest eigenvalue
STEP_MARGIN = 0.9  # shortens the step, because that estimate is too low
MIN_NEW_FEATURES = 100  # the working set may grow by this many features at a time, or double


def select(x: Array, labels: Array, strength: float = 1.0) -> Array:
    """A mask of the columns to keep in standardised `x`, shaped (rows, features).

    Classes count equally, and at least one column is kept. `strength` multiplies both penalties.
    """
    row_weights = class_weights(labels)
    one_hot = (labels[:, None] == np.unique(labels)).astype(float)
    x = _centre_and_weight(x, row_weights)
    y = _centre_and_weight(one_hot, row_weights)
    # At a strength of one, the expected norm over the classes of a noise feature's gradient.
    penalty = strength * np.sqrt(np.square(y).sum() * np.mean(row_weights**2)) / len(x)
    for _ in range(MAX_HALVINGS):
        weights = sparse_regression(x, y, l1=L1_SHARE * penalty / np.sqrt(y.shape[1]), l21=L21_SHARE * penalty)
        kept = np.abs(weights).sum(axis=1) > 0
        if kept.any():
            return kept
        penalty /= 2
    return np.ones(x.shape[1], bool)


def _centre_and_weight(values: Array, row_weights: Array) -> Array:
    """Ordinary least squares on the result is weighted least squares, with an intercept, on `values`."""
    mean = row_weights @ values / len(values)
    return (values - mean) * np.sqrt(row_weights)[:, None]


def sparse_regression(x: Array, y: Array, l1: float, l21: float) -> Array:
    """The W, shaped (features, targets), that minimises |XW - Y|^2 / 2n + l1 |W|_1 + l21 |W|_2,1.

    It is solved on a working set of features, which grows until all the others are optimal at zero.
    """
    weights = np.zeros((x.shape[1], y.shape[1]))
    working = np.zeros(x.shape[1], bool)
    while True:
        residual = y - x[:, working] @ weights[working]
        negative_gradient = x.T @ residual / len(x)
        violation = np.linalg.norm(_soft_threshold(negative_gradient, l1, l21), axis=1)
        violation[working] = 0
        if violation.max() <= TOLERANCE:
            return weights
        worst = np.argsort(-violation)[: max(MIN_NEW_FEATURES, working.sum())]
        working[worst[violation[worst] > 0]] = True
        columns = x[:, working]
        weights[working] = _fista(columns.T @ columns / len(x), columns.T @ y / len(x), weights[working], l1, l21)


def _soft_threshold(values: Array, l1: float, l21: float) -> Array:
    """The proximal map of both penalties: shrink each entry by `l1`, then each row's length by `l21`."""
    values = np.sign(values) * np.maximum(np.abs(values) - l1, 0)
    lengths = np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-300)
    return values * np.maximum(1 - l21 / lengths, 0)


def _largest_eigenvalue(gram: Array) -> float:
    vector = np.random.default_rng(0).normal(size=len(gram))
    for _ in range(POWER_ITERATIONS):
        vector = gram @ (vector / np.linalg.norm(vector))
    return float(np.linalg.norm(vector))


def _fista(gram: Array, cross: Array, weights: Array, l1: float, l21: float) -> Array:
    """Accelerated proximal gradient descent from `weights`, given `gram` = X'X / n and `cross` = X'Y / n."""
    step = STEP_MARGIN / _largest_eigenvalue(gram)
    extrapolated = weights
    momentum = 1.0
    for _ in range(MAX_ITERATIONS):
        gradient = gram @ extrapolated - cross
        updated = _soft_threshold(extrapolated - step * gradient, step * l1, step * l21)
        if np.abs(updated - extrapolated).max() < TOLERANCE * step:
            break
        if np.vdot(extrapolated - updated, updated - weights) > 0:  # adaptive restart, O'Donoghue and Candes 2015
            momentum = 1.0
        next_momentum = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        extrapolated = updated + (momentum - 1) / next_momentum * (updated - weights)
        weights = updated
        momentum = next_momentum
    return updated
