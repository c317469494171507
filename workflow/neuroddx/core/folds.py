"""Stratified folds of people: all scans of one person stay together."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array


@dataclass(frozen=True)
class Fold:
    train: Array
    test: Array


def stratified_folds(labels: Array, person: Array, count: int, seed: int) -> list[Fold]:
    """Folds over the labelled rows. A person's first row decides their stratum."""
    rows = np.flatnonzero(labels >= 0)
    _, first, owner = np.unique(person[rows], return_index=True, return_inverse=True)
    shuffled = np.argsort(first)[np.random.default_rng(seed).permutation(len(first))]
    dealt = shuffled[np.argsort(labels[rows[first[shuffled]]], kind="stable")]
    fold = (np.argsort(dealt) % count)[owner]
    return [Fold(rows[fold != k], rows[fold == k]) for k in range(count)]


def inner_folds(labels: Array, person: Array, train: Array, count: int, seed: int) -> list[Fold]:
    """Folds within a training set, which depend on nothing outside it."""
    folds = stratified_folds(labels[train], person[train], count, seed) if count else []
    return [Fold(train[f.train], train[f.test]) for f in folds if f.test.size and len(set(labels[train[f.train]])) > 1]


def leave_scanner_out(labels: Array, person: Array, on_scanner: Array) -> Fold:
    test = (labels >= 0) & on_scanner
    return Fold(np.flatnonzero((labels >= 0) & ~np.isin(person, person[test])), np.flatnonzero(test))
