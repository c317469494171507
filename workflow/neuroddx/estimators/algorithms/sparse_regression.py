"""Sparse feature selection with l1 and l2,1 penalties (Tong 2017, section 2.4)."""

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.estimators.algorithms.class_weights import class_weights

TOLERANCE = 1e-6


def _shrink(values: Array, l1: float, l21: float) -> Array:
    """The proximal map of both penalties: shrink each entry, then each row."""
    values = np.sign(values) * np.maximum(np.abs(values) - l1, 0)
    return values * np.maximum(1 - l21 / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-300), 0)


def _fista(gram: Array, cross: Array, weights: Array, l1: float, l21: float) -> Array:
    direction = np.random.default_rng(0).normal(size=len(gram))
    for _ in range(30):
        direction = gram @ (direction / np.linalg.norm(direction))
    rate = 0.9 / float(np.linalg.norm(direction))
    ahead, momentum = weights, 1.0
    for _ in range(20_000):
        new = _shrink(ahead - rate * (gram @ ahead - cross), rate * l1, rate * l21)
        if np.abs(new - ahead).max() < TOLERANCE * rate:
            break
        if np.vdot(ahead - new, new - weights) > 0:  # adaptive restart, O'Donoghue and Candes 2015
            momentum = 1.0
        following = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        ahead, weights, momentum = new + (momentum - 1) / following * (new - weights), new, following
    return new


def sparse_regression(x: Array, y: Array, l1: float, l21: float) -> Array:
    """The W that minimises |XW - Y|^2 / 2n + l1 |W|_1 + l21 |W|_2,1.

    Accelerated proximal gradient, on a working set that grows until no other feature wants in.
    """
    weights, working = np.zeros((x.shape[1], y.shape[1])), np.zeros(x.shape[1], bool)
    while True:
        pull = np.linalg.norm(_shrink(x.T @ (y - x[:, working] @ weights[working]) / len(x), l1, l21), axis=1)
        pull[working] = 0
        if pull.max() <= TOLERANCE:
            return weights
        strongest = np.argsort(-pull)[: max(100, working.sum())]
        working[strongest[pull[strongest] > 0]] = True
        part = x[:, working]
        weights[working] = _fista(part.T @ part / len(x), part.T @ y / len(x), weights[working], l1, l21)


def select(x: Array, labels: Array, strength: float = 1.0) -> Array:
    """Which standardised columns to keep. Classes weigh the same, and at least one column is kept.

    The penalties are `strength` times a fixed share of the pull that a feature of pure noise has.
    """
    weight = class_weights(labels)
    y = (labels[:, None] == np.unique(labels)).astype(float)
    x, y = ((part - weight @ part / len(part)) * np.sqrt(weight)[:, None] for part in (x, y))
    penalty = strength * np.sqrt(np.square(y).sum() * np.mean(weight**2)) / len(x)
    for _ in range(12):
        kept = np.abs(sparse_regression(x, y, 0.25 * penalty / np.sqrt(y.shape[1]), 0.5 * penalty)).sum(axis=1) > 0
        if kept.any():
            return kept
        penalty /= 2
    return np.ones(x.shape[1], bool)
