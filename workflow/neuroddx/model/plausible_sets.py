"""Sets of plausible classes that cover each class at a stated rate (Mondrian conformal prediction)."""

import numpy as np
from scipy import stats

from neuroddx.core.geometry import Array

COVERAGE = 0.9
CONFIDENCE = 0.8  # the plain rule covers only on average, so about half of all trained models would fall short


def thresholds(labels: Array, said: Array) -> Array:
    """The least probability at which each class stays plausible, from one held-out row a person.

    It is a tolerance limit: a share `CONFIDENCE` of cohorts gives a model that covers the class. From 9 to 15
    people, the lowest probability seen covers on average. Under nine, the class is never ruled out.
    """
    result = np.zeros(said.shape[1])
    for k in range(said.shape[1]):
        own = np.sort(said[labels == k, k])
        if (len(own) + 1) * (1 - COVERAGE) + 1e-9 >= 1:
            misses = int(stats.binom.ppf(1 - CONFIDENCE, len(own), 1 - COVERAGE))
            result[k] = own[max(misses - 1, 0)]
    return result


def plausible(said: Array, least: Array) -> Array:
    """The most probable class is always in the set."""
    return (said >= least) | (said == said.max(axis=1, keepdims=True))
