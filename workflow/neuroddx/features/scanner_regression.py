"""Remove what the scanner, and head size, add to measurements, protecting age, sex and diagnosis.

Only the nuisance term is subtracted, so that applying a correction needs no label.
"""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.features.cohort import Cohort
from neuroddx.features.protected_regression import Estimator

FEWEST_SCANS = 3  # with fewer, a scanner's term would only erase those people


@dataclass(frozen=True)
class Nuisance:
    """Correction is towards the average training scan, which leaves an unseen scanner as it is."""

    scanners: Array
    shares: Array
    head_ml: float

    def design(self, cohort: Cohort, head_size: bool) -> Array:
        member = cohort.scanner[:, None] == self.scanners
        columns = (member - self.shares) * member.any(axis=1, keepdims=True)
        size = np.nan_to_num(cohort.head_ml / self.head_ml - 1) * head_size
        return np.column_stack([columns, 10 * size])


def nuisance_of(train: Cohort, scanner: bool) -> Nuisance:
    names, counts = np.unique(train.scanner[train.scanner != ""], return_counts=True)
    kept = (counts >= FEWEST_SCANS) & scanner
    known = train.head_ml[np.isfinite(train.head_ml)]
    return Nuisance(
        names[kept], counts[kept] / max(int(counts[kept].sum()), 1), float(known.mean()) if known.size else 1.0
    )


def protected_design(cohort: Cohort) -> Array:
    covariates = [np.nan_to_num(x - np.nanmean(x)) for x in (cohort.age / 10, cohort.sex) if np.isfinite(x).any()]
    return np.column_stack([cohort.labels[:, None] == np.unique(cohort.labels), *covariates]).astype(float)


def coefficients(values: Array, design: Array, protected: Array, person: Array) -> Array:
    """Nuisance coefficients for each column, from the rows where it is known."""
    result = np.zeros((design.shape[1], values.shape[1]))
    patterns: dict[bytes, list[int]] = {}
    for column, known in enumerate(np.isfinite(values).T):
        patterns.setdefault(known.tobytes(), []).append(column)
    for pattern, columns in patterns.items():
        rows = np.flatnonzero(np.frombuffer(pattern, bool))
        if len(rows) > protected.shape[1] + 2 and design.any():
            estimator = Estimator(design[rows], protected[rows], person[rows], rows, len(values))
            result[:, columns] = estimator.for_columns(np.nan_to_num(values[:, columns]))
    return result


def correct_gram(gram: Array, design: Array, effect: Array) -> Array:
    """The Gram matrix of `vectors - design @ effect @ vectors`, as a low-rank update."""
    design, effect = design.astype(gram.dtype), effect.astype(gram.dtype)
    across = effect @ gram
    half = across - 0.5 * (across @ effect.T) @ design.T
    return gram - np.hstack([design, half.T]) @ np.vstack([half, design.T])


@dataclass(frozen=True)
class Adjustment:
    """A fitted correction of a cohort's table."""

    nuisance: Nuisance
    coefficients: Array
    proportional: Array  # columns scaled to the mean head instead

    def apply(self, cohort: Cohort) -> Array:
        return (
            _per_head(cohort, self.nuisance, self.proportional) - self.nuisance.design(cohort, True) @ self.coefficients
        )


def _per_head(cohort: Cohort, nuisance: Nuisance, columns: Array) -> Array:
    ratio = np.nan_to_num(cohort.head_ml / nuisance.head_ml, nan=1.0)
    return cohort.values / np.where(columns, ratio[:, None], 1)


def fit_adjustment(train: Cohort, nuisance: Nuisance, volumes: str) -> Adjustment:
    """`volumes` is `adjusted` (regression), `proportional` (to head size) or `raw`."""
    groups = np.array([feature.group for feature in train.features], str)
    sized = np.isin(groups, ["volumes", "lampe"])
    proportional = sized & (volumes == "proportional")
    values, protected = _per_head(train, nuisance, proportional), protected_design(train)
    result = np.zeros((len(nuisance.scanners) + 1, len(groups)))
    for columns, head_size in ((sized & (volumes == "adjusted"), True), (groups == "table", False)):
        result[:, columns] = coefficients(
            values[:, columns], nuisance.design(train, head_size), protected, train.person
        )
    return Adjustment(nuisance, result, proportional)
