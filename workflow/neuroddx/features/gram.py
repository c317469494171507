"""Gram matrices: the inner products of scans' intensity vectors in one region."""

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.core.parallel import chunks

VOXELS_PER_CHUNK = 4096  # summed in float32; a few at a time bound both memory and rounding error


def inner_products(rows: Array, others: Array | None = None) -> Array:
    """The inner products of `rows` with `others`, or with themselves, after each vector's own mean is subtracted.

    Both are shaped (scans, voxels), usually as uint8. The result is float32, shaped (rows, others).
    """
    row_means = _means(rows)
    other_means = row_means if others is None else _means(others)
    total = np.zeros((len(row_means), len(other_means)))
    for voxels in chunks(rows.shape[1], VOXELS_PER_CHUNK):
        centred = rows[:, voxels] - row_means
        if others is None:
            total += centred @ centred.T  # NumPy sees the symmetry, and does half the work
        else:
            total += centred @ (others[:, voxels] - other_means).T
    return total.astype(np.float32)


def _means(vectors: Array) -> Array:
    """Shaped (scans, 1); zero for a region with no voxels."""
    return (vectors.sum(axis=1, keepdims=True) / max(vectors.shape[1], 1)).astype(np.float32)
