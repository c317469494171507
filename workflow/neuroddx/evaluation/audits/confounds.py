"""What age, sex, scanner and the pattern of missing values predict with no measurement at all."""

import numpy as np

from neuroddx.core.folds import Fold
from neuroddx.core.geometry import Array
from neuroddx.estimators.algorithms.class_weights import class_weights
from neuroddx.estimators.base import class_probabilities
from neuroddx.estimators.linear import LinearClassifier
from neuroddx.features.cohort import Cohort
from neuroddx.features.scaling import fit_scaler


def confound_probabilities(cohort: Cohort, fold: Fold) -> dict[str, Array]:
    """For each confound, the probabilities, shaped (test rows, classes), of a logistic regression on it alone."""
    labels = cohort.labels[fold.train]
    probabilities = {}
    for name, values in _confound_columns(cohort).items():
        x = fit_scaler(values[fold.train], class_weights(labels)).apply(values)
        model = LinearClassifier().fit(x[fold.train], labels)
        probabilities[name] = class_probabilities(model, x[fold.test], len(cohort.classes))
    return probabilities


def _confound_columns(cohort: Cohort) -> dict[str, Array]:
    """Each confound that varies in this cohort, shaped (rows, columns), and all of them `together`."""
    missing_patterns = {pattern.tobytes(): pattern for pattern in np.isnan(cohort.values).T}
    candidates = {
        "age": cohort.age[:, None],
        "sex": cohort.sex[:, None],
        "scanner": cohort.scanner[:, None] == np.unique(cohort.scanner),
        "missing_values": np.array(list(missing_patterns.values())).T,
    }
    confounds = {}
    for name, columns in candidates.items():
        values = columns.astype(float)
        if np.ptp(np.nan_to_num(values), axis=0).any():
            confounds[name] = values
    if len(confounds) > 1:
        confounds["together"] = np.hstack(list(confounds.values()))
    return confounds


def uncorrectable_scanners(cohort: Cohort, fewest: int) -> list[str]:
    """A sentence on each scanner that has under `fewest` scans, or whose effect cannot be told well from disease."""
    labelled = cohort.labels >= 0
    scanners = np.unique(cohort.scanner[labelled & (cohort.scanner != "")])
    if len(scanners) < 2:
        return []
    notes = []
    for name in scanners:
        on_scanner = labelled & (cohort.scanner == name)
        own_classes = np.unique(cohort.labels[on_scanner])
        labels_elsewhere = cohort.labels[labelled & ~on_scanner]
        if on_scanner.sum() < fewest:
            notes.append(f"Scanner {name} has fewer than {fewest} scans, so it is not corrected.")
        elif not np.isin(labels_elsewhere, own_classes).any():
            notes.append(
                f"Scanner {name} shares no class with another, so its effect "
                "cannot be corrected and may pass for disease."
            )
        elif len(own_classes) == 1:
            notes.append(
                f"Scanner {name} has only {cohort.classes[own_classes[0]]}; a real difference in those people "
                "cannot be told from its effect."
            )
    return notes
