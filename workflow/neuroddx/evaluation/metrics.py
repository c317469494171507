"""Scores under many weightings of the rows at once: each row of `weights` is one bootstrap draw."""

from itertools import permutations

import numpy as np

from neuroddx.core.geometry import Array

METRICS = ("accuracy", "balanced_accuracy", "kappa", "mauc", "macro_f1")
BINS = 10


def _ratio(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > 0, bottom, np.nan)


def confusion(labels: Array, said: Array, weights: Array) -> Array:
    """Counts shaped (draws, true class, predicted class)."""
    classes = said.shape[1]
    return (weights @ np.eye(classes**2, dtype=weights.dtype)[labels * classes + said.argmax(axis=1)]).reshape(
        -1, classes, classes
    )


def per_class(counts: Array) -> dict[str, Array]:
    right, true, called = counts.diagonal(axis1=1, axis2=2), counts.sum(axis=2), counts.sum(axis=1)
    return {"precision": _ratio(right, called), "recall": _ratio(right, true), "f1": _ratio(2 * right, true + called)}


def mauc(labels: Array, said: Array, weights: Array) -> Array:
    """Hand and Till's mean, over ordered pairs of classes, of the area under the ROC curve."""
    areas, members = [], {}
    for k in np.unique(labels):
        members[k] = np.flatnonzero(labels == k)
    by_row = np.ascontiguousarray(weights.T)
    for own, other in permutations(members, 2):
        rivals = members[other][np.argsort(said[members[other], own])]
        below = np.vstack([np.zeros(len(weights)), np.cumsum(by_row[rivals], axis=0)])
        low, high = (said[rivals, own].searchsorted(said[members[own], own], side) for side in ("left", "right"))
        mine = by_row[members[own]]
        areas.append(_ratio((mine * (below[low] + below[high])).sum(axis=0) / 2, mine.sum(axis=0) * below[-1]))
    return np.mean(areas, axis=0) if areas else np.full(len(weights), np.nan)


def scores(labels: Array, said: Array, weights: Array) -> dict[str, Array]:
    counts = confusion(labels, said, weights)
    total, each, present = counts.sum(axis=(1, 2)), per_class(counts), np.unique(labels)
    accuracy = counts.trace(axis1=1, axis2=2) / total
    chance = (counts.sum(axis=1) * counts.sum(axis=2)).sum(axis=1) / total**2
    return {
        "accuracy": accuracy,
        "balanced_accuracy": np.nanmean(each["recall"][:, present], axis=1),
        "kappa": _ratio(accuracy - chance, 1 - chance),
        "mauc": mauc(labels, said, weights),
        "macro_f1": np.nanmean(each["f1"][:, present], axis=1),
    }


def bootstrap_weights(labels: Array, person: Array, draws: int, seed: int) -> Array:
    """How often each row's person is drawn, resampling people within their class."""
    rng = np.random.default_rng(seed)
    _, first, owner = np.unique(person, return_index=True, return_inverse=True)
    drawn = np.zeros((draws, len(first)))
    for k in np.unique(labels[first]):
        people = np.flatnonzero(labels[first] == k)
        drawn[:, people] = rng.multinomial(len(people), np.full(len(people), 1 / len(people)), draws)
    return drawn[:, owner]


def reliability(labels: Array, said: Array, weights: Array) -> tuple[Array, Array, Array]:
    """For ten bins of the top probability: their share of the weight, mean confidence and accuracy."""
    top = said.max(axis=1)
    bins = np.minimum((top * BINS).astype(int), BINS - 1)
    mass, confidence, right = (np.bincount(bins, weights * x, BINS) for x in (1, top, said.argmax(axis=1) == labels))
    return mass / mass.sum(), _ratio(confidence, mass), _ratio(right, mass)


def calibration_error(labels: Array, said: Array, weights: Array) -> float:
    share, confidence, accuracy = reliability(labels, said, weights)
    return float(np.nansum(share * np.abs(confidence - accuracy)))
