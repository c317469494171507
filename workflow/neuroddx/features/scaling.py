"""Standard scores, with missing values at the training mean."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array

LIMIT = 6.0  # one wild value should not outvote every other feature


@dataclass(frozen=True)
class Scaler:
    mean: Array
    inverse_sd: Array  # zero for a constant or empty column

    def apply(self, values: Array, limit: float = LIMIT) -> Array:
        return np.nan_to_num((values - self.mean) * self.inverse_sd).clip(-limit, limit).astype(np.float32)


def fit_scaler(values: Array, weights: Array) -> Scaler:
    """The mean is weighted; with class weights, a missing value then favours no class."""
    known = np.isfinite(values)
    total = np.maximum(weights @ known, 1e-12)
    mean = weights @ np.where(known, values, 0) / total
    sd = np.sqrt(weights @ np.where(known, values - mean, 0) ** 2 / total)
    return Scaler(mean, np.where(sd > 1e-7 * (np.abs(mean) + 1e-12), 1 / np.maximum(sd, 1e-30), 0))
