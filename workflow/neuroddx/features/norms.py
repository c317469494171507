"""Centiles of volumes for age, sex and head size, against a cohort's own controls."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from neuroddx.core.geometry import Array
from neuroddx.features.cohort import Cohort

FEWEST_CONTROLS = 20
COVARIATES = ("age", "sex", "head size")


def _covariates(cohort: Cohort) -> Array:
    return np.column_stack([cohort.age, cohort.sex, np.log(cohort.head_ml)])


def _logs(volumes_ml: Array) -> Array:
    return np.log(np.maximum(volumes_ml, 0) + 0.05)


@dataclass(frozen=True)
class Norms:
    """A regression of log volume. `used` marks the covariates that the controls have."""

    used: Array
    centre: Array
    coefficients: Array
    sd: Array
    inverse: Array
    controls: int

    def lacking(self, cohort: Cohort) -> list[list[str]]:
        return [[COVARIATES[k] for k in np.flatnonzero(row & self.used)] for row in np.isnan(_covariates(cohort))]

    def centiles(self, volumes_ml: Array, cohort: Cohort) -> Array:
        """From the t distribution of a new observation; NaN where a covariate is unknown."""
        x = np.column_stack([np.ones(len(cohort)), _covariates(cohort)[:, self.used] - self.centre])
        spread = self.sd * np.sqrt(1 + ((x @ self.inverse) * x).sum(axis=1, keepdims=True))
        return 100 * stdtr(self.controls - x.shape[1], (_logs(volumes_ml) - x @ self.coefficients) / spread)


def fit_norms(volumes_ml: Array, controls: Cohort) -> Norms | None:
    covariates = _covariates(controls)
    used = (
        np.array([np.isfinite(c).mean() > 0.8 and np.nanstd(c) > 0 for c in covariates.T])
        if len(controls)
        else np.zeros(3, bool)
    )
    rows = np.unique(controls.person, return_index=True)[1]
    rows = rows[np.isfinite(covariates[rows][:, used]).all(axis=1)]
    if len(rows) < FEWEST_CONTROLS:
        return None
    centre, logs = covariates[rows][:, used].mean(axis=0), _logs(volumes_ml[rows])
    x = np.column_stack([np.ones(len(rows)), covariates[rows][:, used] - centre])
    coefficients, sd = np.zeros((x.shape[1], logs.shape[1])), np.full(logs.shape[1], np.nan)
    for k, column in enumerate(logs.T):
        known = np.isfinite(column)
        if known.sum() >= 0.8 * len(rows) and column[known].std() > 1e-6:
            coefficients[:, k] = np.linalg.lstsq(x[known], column[known], rcond=None)[0]
            sd[k] = np.sqrt(np.square(column[known] - x[known] @ coefficients[:, k]).sum() / (known.sum() - x.shape[1]))
    return Norms(used, centre, coefficients, sd, np.linalg.pinv(x.T @ x), len(rows))
