"""Remove what the scanner and head size add to measurements, protecting age, sex and diagnosis.

Only the nuisance terms are subtracted, so that applying a correction needs no label.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.features.cohort import Cohort
from neuroddx.features.protected_regression import ProtectedRegression

# These were chosen by hand.
FEWEST_SCANS = 3  # on a scanner, for it to be corrected; with fewer, its term would only erase those people
FEWEST_SPARE_ROWS = 3  # a column is corrected if it is known in this many more rows than there are protected terms

# These bring the continuous terms near the scale of the indicator columns.
HEAD_SIZE_SCALE = 10  # a head 10 % larger than the mean has a term of one
AGE_UNIT_YEARS = 10

VOLUME_BLOCKS = ("volumes", "lampe")  # the features that grow with the head


@dataclass(frozen=True)
class Nuisance:
    """The nuisance terms of a training set. Correction is towards its average scan."""

    scanners: Array  # the names of those that are corrected
    shares: Array  # each one's share of their training scans
    head_ml: float  # the mean head size

    def design(self, cohort: Cohort, head_size: bool) -> Array:
        """A centred indicator column for each scanner, then relative head size. Shaped (rows, scanners + 1).

        Zeros leave a scan as it is. They stand for any other scanner, for an unknown head size, and for every head
        size unless `head_size` is set.
        """
        on_scanner = cohort.scanner[:, None] == self.scanners
        scanner_terms = (on_scanner - self.shares) * on_scanner.any(axis=1, keepdims=True)
        head_term = HEAD_SIZE_SCALE * np.nan_to_num(cohort.head_ml / self.head_ml - 1)
        if not head_size:
            head_term *= 0
        return np.column_stack([scanner_terms, head_term])


@dataclass(frozen=True)
class Adjustment:
    """A fitted correction of a cohort's table."""

    nuisance: Nuisance
    coefficients: Array  # shaped (nuisance terms, features); zero for a feature that is not regressed
    proportional: Array  # a mask of the features that are scaled to the mean head size instead

    def apply(self, cohort: Cohort) -> Array:
        """The corrected values, shaped (rows, features), in their own units."""
        values = _scale_to_mean_head(cohort, self.nuisance, self.proportional)
        return values - self.nuisance.design(cohort, head_size=True) @ self.coefficients


def fit_nuisance(train: Cohort, correct_scanners: bool) -> Nuisance:
    """The training set's mean head size and, if they are to be corrected, its scanners with enough scans."""
    names, counts = np.unique(train.scanner[train.scanner != ""], return_counts=True)
    corrected = counts >= FEWEST_SCANS
    if not correct_scanners:
        corrected[:] = False
    shares = counts[corrected] / max(int(counts[corrected].sum()), 1)
    known_heads_ml = train.head_ml[np.isfinite(train.head_ml)]
    mean_head_ml = float(known_heads_ml.mean()) if known_heads_ml.size else 1.0
    return Nuisance(names[corrected], shares, mean_head_ml)


def fit_adjustment(train: Cohort, nuisance: Nuisance, volumes: str) -> Adjustment:
    """Fit the correction of volumes, and of a user's table columns, which are regressed on scanner alone.

    `volumes` is `adjusted` (regressed on scanner and head size), `proportional` (scaled to head size) or `raw`.
    """
    blocks = np.array([feature.group for feature in train.features], str)
    is_volume = np.isin(blocks, VOLUME_BLOCKS)
    proportional = is_volume if volumes == "proportional" else np.zeros_like(is_volume)
    values = _scale_to_mean_head(train, nuisance, proportional)
    protected = protected_design(train)

    coefficients = np.zeros((len(nuisance.scanners) + 1, len(blocks)))
    if volumes == "adjusted":
        design = nuisance.design(train, head_size=True)
        coefficients[:, is_volume] = _fit_columns(values[:, is_volume], design, protected, train.person)
    is_table = blocks == "table"
    design = nuisance.design(train, head_size=False)
    coefficients[:, is_table] = _fit_columns(values[:, is_table], design, protected, train.person)
    return Adjustment(nuisance, coefficients, proportional)


def protected_design(cohort: Cohort) -> Array:
    """An indicator column for each class, then centred age and sex if anyone has them. Shaped (rows, terms)."""
    columns = [cohort.labels[:, None] == np.unique(cohort.labels)]
    for covariate in (cohort.age / AGE_UNIT_YEARS, cohort.sex):
        if np.isfinite(covariate).any():
            columns.append(np.nan_to_num(covariate - np.nanmean(covariate)))
    return np.column_stack(columns).astype(float)


def correct_gram(gram: Array, design: Array, operator: Array) -> Array:
    """The Gram matrix of `vectors - design @ operator @ vectors`, from that of `vectors`, as a low-rank update.

    `design` is shaped (rows, terms), and `operator`, which turns the vectors into coefficients, (terms, rows).
    """
    design = design.astype(gram.dtype)
    operator = operator.astype(gram.dtype)
    # With D the design and A the operator, the result is G - DH - (DH)', where H = AG - AGA'D' / 2.
    projected = operator @ gram
    half_update = projected - 0.5 * (projected @ operator.T) @ design.T
    return gram - np.hstack([design, half_update.T]) @ np.vstack([half_update, design.T])


def _fit_columns(values: Array, design: Array, protected: Array, person: Array) -> Array:
    """Nuisance coefficients shaped (terms, columns), each column's from the rows where it is known."""
    coefficients = np.zeros((design.shape[1], values.shape[1]))
    if not design.any():
        return coefficients
    # Columns that are known in the same rows share one regression.
    known = np.isfinite(values)
    columns_by_pattern = defaultdict(list)
    for column, pattern in enumerate(known.T):
        columns_by_pattern[pattern.tobytes()].append(column)
    for columns in columns_by_pattern.values():
        rows = np.flatnonzero(known[:, columns[0]])
        if len(rows) >= protected.shape[1] + FEWEST_SPARE_ROWS:
            regression = ProtectedRegression(design[rows], protected[rows], person[rows], rows, len(values))
            coefficients[:, columns] = regression.coefficients(np.nan_to_num(values[:, columns]))
    return coefficients


def _scale_to_mean_head(cohort: Cohort, nuisance: Nuisance, scaled: Array) -> Array:
    """The cohort's values, with the columns in the mask `scaled` divided by relative head size where it is known."""
    relative_size = np.nan_to_num(cohort.head_ml / nuisance.head_ml, nan=1.0)
    return cohort.values / np.where(scaled, relative_size[:, None], 1)
