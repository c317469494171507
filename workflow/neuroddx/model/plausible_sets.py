"""Sets of plausible classes that cover each class at a stated rate (class-conditional conformal prediction)."""

import numpy as np
lazy from scipy import stats

from neuroddx.core.geometry import Array

COVERAGE = 0.9
CONFIDENCE = 0.8  # the plain rule covers only on average, so about half of all trained models would fall short
FEWEST_PEOPLE = 9  # the lowest of n held-out probabilities covers n / (n + 1) of new people, which must reach COVERAGE


def thresholds(labels: Array, probabilities: Array) -> Array:
    """The least probability at which each class stays plausible, from held-out probabilities shaped (people, classes).

    It is a tolerance limit: a share `CONFIDENCE` of cohorts gives a model that covers the class. From 9 to 15
    people, the lowest probability seen covers on average. A smaller class gets zero, and is never ruled out.
    """
    least = np.zeros(probabilities.shape[1])
    for label in range(len(least)):
        ascending = np.sort(probabilities[labels == label, label])
        if len(ascending) >= FEWEST_PEOPLE:
            misses = int(stats.binom.ppf(1 - CONFIDENCE, len(ascending), 1 - COVERAGE))
            least[label] = ascending[max(misses - 1, 0)]
    return least


def mean_thresholds(labels: Array, person: Array, probabilities: Array) -> Array:
    """From probabilities shaped (repeats, rows, classes), using each person's first row.

    The mean over repeats, since one deal of the folds can flatter a class's worst cases.
    """
    first = np.unique(person, return_index=True)[1]
    return np.mean([thresholds(labels[first], repeat[first]) for repeat in probabilities], axis=0)


def plausible(probabilities: Array, least: Array) -> Array:
    """Whether each class is in each row's set, shaped (rows, classes). The most probable class always is."""
    return (probabilities >= least) | (probabilities == probabilities.max(axis=1, keepdims=True))
