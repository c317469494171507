"""Weights that make classes of different sizes count equally."""

import numpy as np

from neuroddx.core.geometry import Array


def class_weights(labels: Array) -> Array:
    """A weight for each row, with a mean of one, such that all classes present have the same total.

    scikit-learn's `compute_sample_weight("balanced", labels)` gives the same numbers, but is slower, and the steps
    that only scale or select features would have to import scikit-learn for it.
    """
    _, class_of_row, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return len(labels) / (len(counts) * counts[class_of_row])
