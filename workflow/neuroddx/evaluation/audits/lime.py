"""LIME for tables (Ribeiro 2016), with quartile bins as in its reference implementation.

That implementation draws and scores new perturbations for every row explained. But they do not depend on the row, so
here the model scores one shared set.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.estimators.base import ProbabilisticClassifier, class_probabilities
from neuroddx.evaluation.fold_features import ScaledFold
from neuroddx.evaluation.study import Study

PERTURBATIONS = 3000  # chosen by hand
MOST_TERMS = 100  # features in one row's local model; chosen by hand
KERNEL_WIDTH = 0.75  # times sqrt(features), as in the reference implementation
QUARTILES = (25, 50, 75)


class LimeTotals(NamedTuple):
    """One classifier's explanations in one fold."""

    weights: Array  # summed over the explained rows of each class; shaped (classes, the study's features)
    explained: Array  # the number of those rows in each class


def explain_fold(
    study: Study, model: ProbabilisticClassifier, outer: ScaledFold, columns: Array, probabilities: Array
) -> LimeTotals:
    """Explain test rows that the model classified correctly. It sees `columns`, and gave them `probabilities`."""
    labels = study.cohort.labels[outer.fold.test]
    classes = len(study.cohort.classes)
    correct = np.flatnonzero(probabilities.argmax(axis=1) == labels)
    # The classes take turns, so that the limit leaves out no small class.
    rank_in_class = [np.count_nonzero(labels[correct[:k]] == labels[row]) for k, row in enumerate(correct)]
    rows = correct[np.argsort(rank_in_class, kind="stable")][: study.settings.lime_per_fold]
    weights = explain(
        lambda x: class_probabilities(model, x, classes),
        outer.train[:, columns],
        outer.test[rows][:, columns],
        labels[rows],
        study.settings.seed,
    )
    totals = np.zeros((classes, len(study.features)), np.float32)
    totals[:, columns] = np.eye(classes)[labels[rows]].T @ weights
    return LimeTotals(totals, np.bincount(labels[rows], minlength=classes))


def explain(predict_proba: Callable[[Array], Array], train: Array, rows: Array, labels: Array, seed: int) -> Array:
    """For each of `rows`, how much lying in its own quartile of each feature adds to the probability of its label.

    `train`, `rows` and the result have a column for each feature. A perturbation draws each feature independently
    from the training rows.
    """
    donors = np.random.default_rng(seed).integers(len(train), size=(PERTURBATIONS, train.shape[1]))
    perturbations = np.take_along_axis(train, donors, axis=0)
    probabilities = predict_proba(perturbations)
    edges = np.percentile(train, QUARTILES, axis=0)
    perturbation_bins = _bins(perturbations, edges)
    weights = np.zeros(rows.shape, np.float32)
    for k, (row_bins, label) in enumerate(zip(_bins(rows, edges), labels, strict=True)):
        terms, coefficients = _fit_local_model(perturbation_bins == row_bins, probabilities[:, label])
        weights[k, terms] = coefficients
    return weights


def _bins(values: Array, edges: Array) -> Array:
    """Each value's quartile, from 0 to 3."""
    return (values[:, None] > edges).sum(axis=1, dtype=np.int8)


def _fit_local_model(same_bin: Array, probability: Array) -> tuple[Array, Array]:
    """A ridge regression of `probability` on the mask `same_bin`, shaped (perturbations, features).

    Perturbations nearer the row weigh more. Returns the features that covary most with the probability, and their
    coefficients.
    """
    design = same_bin.astype(np.float32)
    features = design.shape[1]
    squared_distance = features - design.sum(axis=1)
    proximity = np.exp(-squared_distance / (2 * KERNEL_WIDTH**2 * features))
    design -= proximity @ design / proximity.sum()
    covariance = (proximity * probability).astype(np.float32) @ design
    terms = np.argsort(-np.abs(covariance))[:MOST_TERMS]
    design = design[:, terms]
    return terms, np.linalg.solve((design.T * proximity) @ design + np.eye(len(terms)), covariance[terms])
