"""Centiles of volumes for age, sex and head size, against a cohort's own controls."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from neuroddx.core.geometry import Array
from neuroddx.features.cohort import Cohort

COVARIATES = ("age", "sex", "head size")

# These were chosen by hand.
FEWEST_CONTROLS = 20  # people; with fewer there are no norms
MIN_KNOWN_SHARE = 0.8  # of the controls must have a covariate or a volume, for it to be used
LOG_OFFSET_ML = 0.05  # added before the logarithm, since a lesion volume can be zero
MIN_LOG_SD = 1e-6  # a volume that varies less among the controls is constant, and gets no centile


@dataclass(frozen=True)
class Norms:
    """A linear regression of each log volume on the covariates. Its terms are an intercept and the used covariates."""

    used: Array  # a mask of the COVARIATES that the controls have
    centre: Array  # the controls' mean of each used covariate
    coefficients: Array  # shaped (terms, volumes)
    sd: Array  # of each volume's residuals; NaN for a volume with no norm
    inverse: Array  # of X'X, shaped (terms, terms)
    controls: int

    def lacking(self, cohort: Cohort) -> list[list[str]]:
        """For each row, the names of the covariates that its centiles need and that it lacks."""
        names = []
        for missing in np.isnan(_covariates(cohort)):
            names.append([COVARIATES[k] for k in np.flatnonzero(missing & self.used)])
        return names

    def centiles(self, volumes_ml: Array, cohort: Cohort) -> Array:
        """Centiles from 0 to 100, shaped (rows, volumes), under the t distribution of a new observation.

        They are NaN where a covariate is unknown.
        """
        design = _design(_covariates(cohort)[:, self.used], self.centre)
        leverage = ((design @ self.inverse) * design).sum(axis=1, keepdims=True)
        prediction_sd = self.sd * np.sqrt(1 + leverage)
        t_scores = (_log_volumes(volumes_ml) - design @ self.coefficients) / prediction_sd
        return 100 * stdtr(self.controls - design.shape[1], t_scores)


def fit_norms(volumes_ml: Array, controls: Cohort) -> Norms | None:
    """Fit to the first scan of each control, or return None if they are too few. `volumes_ml` has a row a scan."""
    if not len(controls):
        return None
    covariates = _covariates(controls)
    used = np.array([_is_usable(covariate) for covariate in covariates.T])
    _, rows = np.unique(controls.person, return_index=True)
    rows = rows[np.isfinite(covariates[rows][:, used]).all(axis=1)]
    if len(rows) < FEWEST_CONTROLS:
        return None

    covariates = covariates[rows][:, used]
    centre = covariates.mean(axis=0)
    design = _design(covariates, centre)
    terms = design.shape[1]
    log_volumes = _log_volumes(volumes_ml[rows])
    coefficients = np.zeros((terms, log_volumes.shape[1]))
    sd = np.full(log_volumes.shape[1], np.nan)
    for k, column in enumerate(log_volumes.T):
        known = np.isfinite(column)
        if known.sum() >= MIN_KNOWN_SHARE * len(rows) and column[known].std() > MIN_LOG_SD:
            coefficients[:, k] = np.linalg.lstsq(design[known], column[known], rcond=None)[0]
            residuals = column[known] - design[known] @ coefficients[:, k]
            sd[k] = np.sqrt(np.square(residuals).sum() / (known.sum() - terms))
    return Norms(used, centre, coefficients, sd, np.linalg.pinv(design.T @ design), len(rows))


def _covariates(cohort: Cohort) -> Array:
    """Shaped (rows, 3), in the order of COVARIATES."""
    return np.column_stack([cohort.age, cohort.sex, np.log(cohort.head_ml)])


def _is_usable(covariate: Array) -> bool:
    return bool(np.isfinite(covariate).mean() > MIN_KNOWN_SHARE and np.nanstd(covariate) > 0)


def _design(covariates: Array, centre: Array) -> Array:
    return np.column_stack([np.ones(len(covariates)), covariates - centre])


def _log_volumes(volumes_ml: Array) -> Array:
    return np.log(np.maximum(volumes_ml, 0) + LOG_OFFSET_ML)
