"""Cross-validation folds of people: all scans of one person stay on the same side.

In every function `labels` has a class code for each row, with -1 for none, and `person` says whose row it is.
"""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array


@dataclass(frozen=True)
class Fold:
    """Row numbers to train on, and to test on."""

    train: Array
    test: Array


def stratified_folds(labels: Array, person: Array, count: int, seed: int) -> list[Fold]:
    """`count` folds of the labelled rows, each with nearly equally many people of each class.

    A person's first row decides their class. scikit-learn's `StratifiedGroupKFold` balances scans rather than people,
    and refuses a training set in which every class is smaller than `count`, as an inner one can be.
    """
    rows = np.flatnonzero(labels >= 0)
    _, first_row, person_of_row = np.unique(person[rows], return_index=True, return_inverse=True)
    person_labels = labels[rows[first_row]]
    # Shuffling from the order of appearance makes the folds independent of how people are named.
    in_order_of_appearance = np.argsort(first_row)
    shuffled = in_order_of_appearance[np.random.default_rng(seed).permutation(len(first_row))]
    # Line the people up by class, and assign them to the folds in turn.
    by_class = shuffled[np.argsort(person_labels[shuffled], kind="stable")]
    fold_of_person = np.argsort(by_class) % count
    fold_of_row = fold_of_person[person_of_row]
    return [Fold(rows[fold_of_row != k], rows[fold_of_row == k]) for k in range(count)]


def inner_folds(labels: Array, person: Array, train: Array, count: int, seed: int) -> list[Fold]:
    """Up to `count` folds within the rows `train`, which depend on nothing outside them.

    A fold with nothing to test, or with only one class to train on, is left out.
    """
    if not count:
        return []
    folds = []
    for within in stratified_folds(labels[train], person[train], count, seed):
        fold = Fold(train[within.train], train[within.test])
        if fold.test.size and len(set(labels[fold.train])) > 1:
            folds.append(fold)
    return folds


def leave_scanner_out(labels: Array, person: Array, on_scanner: Array) -> Fold:
    """Test on the labelled rows of the mask `on_scanner`, and train on those of all other people."""
    labelled = labels >= 0
    test = labelled & on_scanner
    train = labelled & ~np.isin(person, person[test])
    return Fold(np.flatnonzero(train), np.flatnonzero(test))
