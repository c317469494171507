"""Weights that make classes of different sizes count equally."""

import numpy as np

from neuroddx.core.geometry import Array


def class_weights(labels: Array) -> Array:
    """Each row's weight such that all classes present weigh the same, with a mean of one."""
    _, code, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return len(labels) / (len(counts) * counts[code])
