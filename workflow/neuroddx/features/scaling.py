"""Standard scores, with missing values at the training mean."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array

LIMIT = 6.0  # standard deviations, so that one wild value cannot outweigh every other feature; chosen by hand
MIN_RELATIVE_SD = 1e-7  # a column that varies by less than this share of its mean is constant but for rounding


@dataclass(frozen=True)
class Scaler:
    """Standardises, imputes and clips.

    scikit-learn's `StandardScaler` does only the first. It also passes a column that was constant in training through
    unscaled, where this one sets it to zero.
    """

    mean: Array
    inverse_sd: Array  # zero for a constant or empty column
    limit: float = LIMIT

    def apply(self, values: Array) -> Array:
        """Standard scores within ±`limit`, as float32 shaped like `values`. A missing value scores zero."""
        scores = np.nan_to_num((values - self.mean) * self.inverse_sd)
        return scores.clip(-self.limit, self.limit).astype(np.float32)


def fit_scaler(values: Array, weights: Array) -> Scaler:
    """Fit to the known entries of `values`, shaped (rows, features), with a weight for each row.

    With class weights, the mean that stands in for a missing value favours no class.
    """
    known = np.isfinite(values)
    total_weight = np.maximum(weights @ known, 1e-12)
    mean = weights @ np.where(known, values, 0) / total_weight
    sd = np.sqrt(weights @ np.where(known, values - mean, 0) ** 2 / total_weight)
    varies = sd > MIN_RELATIVE_SD * (np.abs(mean) + 1e-12)
    return Scaler(mean, np.where(varies, 1 / np.maximum(sd, 1e-30), 0))
