"""Sets of plausible classes that cover each class at a stated rate (Mondrian conformal prediction)."""

import numpy as np

from neuroddx.geometry import Array

COVERAGE = 0.9


def thresholds(labels: Array, said: Array) -> Array:
    """The least probability at which each class stays plausible, from one held-out row a person.

    It is zero for a class with too few people (under nine) ever to be ruled out.
    """
    result = np.zeros(said.shape[1])
    for k in range(said.shape[1]):
        own = np.sort(said[labels == k, k])
        misses = int((len(own) + 1) * (1 - COVERAGE) + 1e-9)
        result[k] = own[misses - 1] if misses else 0
    return result


def plausible(said: Array, least: Array) -> Array:
    """The most probable class is always in the set."""
    return (said >= least) | (said == said.max(axis=1, keepdims=True))
