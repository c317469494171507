"""Classification metrics under many weightings of the rows at once.

`labels` has a class code for each row, `probabilities` is shaped (rows, classes), and `weights` is shaped
(draws, rows), with one bootstrap draw in each row. scikit-learn's metrics give the same numbers, but take one
weighting a call, which is far slower, and its one-against-one AUC takes no weights.
"""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from neuroddx.core.geometry import Array

METRICS = ("accuracy", "balanced_accuracy", "kappa", "mauc", "macro_f1")
CALIBRATION_BINS = 10  # of equal width


class Reliability(NamedTuple):
    """A reliability diagram: for each bin of the top probability, weighted means that are NaN if it is empty."""

    share: Array  # of all the weight
    confidence: Array  # the mean top probability
    accuracy: Array


def scores(labels: Array, probabilities: Array, weights: Array) -> dict[str, Array]:
    """Each of METRICS, with one value a draw. Means over classes leave out a class that has no rows."""
    counts = confusion(labels, probabilities, weights)
    total = counts.sum(axis=(1, 2))
    accuracy = counts.trace(axis1=1, axis2=2) / total
    chance_agreement = (counts.sum(axis=1) * counts.sum(axis=2)).sum(axis=1) / total**2
    by_class = per_class(counts)
    present = np.unique(labels)
    return {
        "accuracy": accuracy,
        "balanced_accuracy": np.nanmean(by_class["recall"][:, present], axis=1),
        "kappa": _ratio(accuracy - chance_agreement, 1 - chance_agreement),
        "mauc": mauc(labels, probabilities, weights),
        "macro_f1": np.nanmean(by_class["f1"][:, present], axis=1),
    }


def confusion(labels: Array, probabilities: Array, weights: Array) -> Array:
    """Weighted counts, shaped (draws, true class, predicted class)."""
    classes = probabilities.shape[1]
    cell = labels * classes + probabilities.argmax(axis=1)
    one_hot = np.eye(classes**2, dtype=weights.dtype)[cell]
    return (weights @ one_hot).reshape(-1, classes, classes)


def per_class(counts: Array) -> dict[str, Array]:
    """Precision, recall and F1, each shaped (draws, classes), from the counts of `confusion`. NaN if undefined."""
    correct = counts.diagonal(axis1=1, axis2=2)
    actual = counts.sum(axis=2)
    predicted = counts.sum(axis=1)
    return {
        "precision": _ratio(correct, predicted),
        "recall": _ratio(correct, actual),
        "f1": _ratio(2 * correct, actual + predicted),
    }


def mauc(labels: Array, probabilities: Array, weights: Array) -> Array:
    """Hand and Till's multi-class AUC: the mean area under the ROC curve over ordered pairs of classes."""
    rows_of = {label: np.flatnonzero(labels == label) for label in np.unique(labels)}
    if len(rows_of) < 2:
        return np.full(len(weights), np.nan)
    weights_by_row = np.ascontiguousarray(weights.T)
    areas = []
    for positive, negative in permutations(rows_of, 2):
        areas.append(_auc(probabilities[:, positive], rows_of[positive], rows_of[negative], weights_by_row))
    return np.mean(areas, axis=0)


def _auc(score: Array, positives: Array, negatives: Array, weights_by_row: Array) -> Array:
    """For each draw, the weighted share of pairs in which the positive row outscores the negative. Ties count half."""
    negatives = negatives[np.argsort(score[negatives])]
    draws = weights_by_row.shape[1]
    cumulative = np.vstack([np.zeros(draws), np.cumsum(weights_by_row[negatives], axis=0)])
    below = score[negatives].searchsorted(score[positives], "left")
    below_or_tied = score[negatives].searchsorted(score[positives], "right")
    positive_weights = weights_by_row[positives]
    pairs_won = (positive_weights * (cumulative[below] + cumulative[below_or_tied])).sum(axis=0) / 2
    return _ratio(pairs_won, positive_weights.sum(axis=0) * cumulative[-1])


def reliability(labels: Array, probabilities: Array, weights: Array) -> Reliability:
    """How accuracy follows confidence. Here `weights` is a single weighting, shaped (rows,)."""
    confidence = probabilities.max(axis=1)
    correct = probabilities.argmax(axis=1) == labels
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    bin_weights = np.bincount(bins, weights, CALIBRATION_BINS)
    return Reliability(
        share=bin_weights / bin_weights.sum(),
        confidence=_ratio(np.bincount(bins, weights * confidence, CALIBRATION_BINS), bin_weights),
        accuracy=_ratio(np.bincount(bins, weights * correct, CALIBRATION_BINS), bin_weights),
    )


def calibration_error(labels: Array, probabilities: Array, weights: Array) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy over the bins of `reliability`."""
    share, confidence, accuracy = reliability(labels, probabilities, weights)
    return float(np.nansum(share * np.abs(confidence - accuracy)))


def _ratio(numerator: Array, denominator: Array) -> Array:
    """NaN, with no warning, where the denominator is zero."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
