"""LIME for tables (Ribeiro 2016), with quartile bins as in its reference implementation.

Its perturbations do not depend on the row explained, so the model scores one shared set of them.
"""

from collections.abc import Callable

import numpy as np

from neuroddx.core.geometry import Array

SAMPLES = 3000
MOST_TERMS = 100


def explain(model: Callable[[Array], Array], train: Array, rows: Array, classes: Array, seed: int) -> Array:
    """For each row, how much lying in its own quartile of each feature adds to its class's probability."""
    width = train.shape[1]
    drawn = np.take_along_axis(train, np.random.default_rng(seed).integers(len(train), size=(SAMPLES, width)), axis=0)
    edges = np.percentile(train, [25, 50, 75], axis=0)
    drawn_bins, own_bins = ((part[:, None] > edges).sum(axis=1, dtype=np.int8) for part in (drawn, rows))
    said, result = model(drawn), np.zeros(rows.shape, np.float32)
    for k, (bins, label) in enumerate(zip(own_bins, classes, strict=True)):
        same = (drawn_bins == bins).astype(np.float32)
        weight = np.exp(-(width - same.sum(axis=1)) / (2 * 0.75**2 * width))
        same -= weight @ same / weight.sum()
        pull = (weight * said[:, label]).astype(np.float32) @ same
        terms = np.argsort(-np.abs(pull))[:MOST_TERMS]
        part = same[:, terms]
        result[k, terms] = np.linalg.solve((part.T * weight) @ part + np.eye(len(terms)), pull[terms])
    return result
