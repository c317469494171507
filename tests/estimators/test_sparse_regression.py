"""Sparse selection against its own optimality conditions, and on a known signal."""

import numpy as np

from neuroddx.estimators.algorithms.sparse_regression import select, sparse_regression


def test_selection_meets_its_optimality_conditions():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 300))
    l1 = 0.05
    l21 = 0.15
    y = x[:, :4] @ rng.normal(size=(4, 3)) + rng.normal(size=(80, 3))
    weights = sparse_regression(x, y, l1, l21)
    gradient = x.T @ (y - x @ weights) / len(x)
    used = weights.any(axis=1)
    assert 4 <= used.sum() < 100
    assert np.linalg.norm(np.maximum(np.abs(gradient[~used]) - l1, 0), axis=1).max() <= l21 + 1e-5
    rest = gradient[used] - l21 * weights[used] / np.linalg.norm(weights[used], axis=1, keepdims=True)
    assert np.allclose(rest[weights[used] != 0], l1 * np.sign(weights[weights != 0]), atol=1e-5)
    assert np.abs(rest).max() <= l1 + 1e-5


def test_selection_keeps_the_signal_and_little_noise():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [120, 60, 20])
    x = rng.normal(size=(200, 200))
    x[:, :3] += 1.5 * np.eye(3)[labels]
    kept = select(x, labels)
    assert kept[:3].all() and kept.sum() < 60
