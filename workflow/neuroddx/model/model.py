"""A trained model: all that predicts a new patient, but for the reference scans' voxels."""

from dataclasses import dataclass, replace

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.estimators.ensemble import EnsembleClassifier
from neuroddx.features.cohort import Cohort, Feature, GradedRegion
from neuroddx.features.grading import Grader
from neuroddx.features.norms import Norms
from neuroddx.features.scaling import Scaler
from neuroddx.features.scanner_regression import Adjustment

# Lesion volumes and gradings are too skewed to tell an outlier by.
OUTLIER_BLOCKS = ("volumes", "lampe", "table")
OUTLIER_SCORE_LIMIT = 10.0  # standard deviations, beyond which one feature adds no more


@dataclass(frozen=True)
class Model:
    classes: tuple[str, ...]
    people: Array  # in each class
    features: tuple[Feature, ...]  # the measurements, and then the gradings
    columns: Array  # the features that the ensemble sees
    adjustment: Adjustment
    scaler: Scaler
    ensemble: EnsembleClassifier
    # From cross-validation, keyed by the inputs that a patient lacks: "", "csf", "flair" or "csf+flair".
    thresholds: dict[str, Array]  # the least probability at which each class is plausible
    balanced_accuracy: dict[str, float]  # also has "scanner", for scanners left out of training
    outlier_limit: float  # the `outlier_score` above which a patient is unlike the training cohort
    norms: Norms | None
    grader: Grader
    regions: tuple[GradedRegion, ...]  # empty in a model without gradings
    reference: Cohort | None  # the training scans that grade a patient, without their features

    @property
    def measured_features(self) -> tuple[Feature, ...]:
        return tuple(feature for feature in self.features if feature.group != "grading")

    @property
    def ensemble_features(self) -> list[Feature]:
        return [self.features[column] for column in self.columns]


def without_scanner_effect(adjustment: Adjustment, cohort: Cohort) -> Array:
    """The measurements, shaped (rows, features), with head size left in them, as centiles need."""
    return adjustment.apply(replace(cohort, head_ml=np.full(len(cohort), np.nan)))


def outlier_score(features: tuple[Feature, ...], scaler: Scaler, measurements: Array) -> Array:
    """For each row of adjusted measurements, the root mean square of its volumes' standard scores."""
    count = measurements.shape[1]
    used = np.array([feature.group in OUTLIER_BLOCKS for feature in features[:count]])
    scores = Scaler(scaler.mean[:count], scaler.inverse_sd[:count], OUTLIER_SCORE_LIMIT).apply(measurements)
    known = np.isfinite(measurements[:, used]).sum(axis=1)
    return np.sqrt(np.square(scores[:, used]).sum(axis=1) / np.maximum(known, 1))
