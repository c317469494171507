"""Gram matrices of region vectors, each less its own mean."""

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.core.parallel import chunks


def inner_products(rows: Array, others: Array | None = None) -> Array:
    """Of `rows` with `others`, or with themselves. A few columns at a time bound both memory and rounding."""
    parts = [rows] if others is None else [rows, others]
    means = [(part.sum(axis=1, keepdims=True) / max(part.shape[1], 1)).astype(np.float32) for part in parts]
    total = np.zeros((len(rows), len(parts[-1])))
    for columns in chunks(rows.shape[1], 4096):
        centred = [part[:, columns] - mean for part, mean in zip(parts, means, strict=True)]
        total += centred[0] @ centred[-1].T
    return total.astype(np.float32)
