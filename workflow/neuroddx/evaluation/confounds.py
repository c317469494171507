"""What age, sex, scanner and the pattern of missing values predict with no measurement at all."""

import numpy as np

from neuroddx.core.folds import Fold
from neuroddx.core.geometry import Array
from neuroddx.estimators.algorithms.class_weights import class_weights
from neuroddx.estimators.base import class_probabilities
from neuroddx.estimators.linear import LinearClassifier
from neuroddx.features.cohort import Cohort
from neuroddx.features.scaling import fit_scaler


def confounds(cohort: Cohort) -> dict[str, Array]:
    """Those that vary in this cohort, each as columns, and all of them together."""
    missing = {column.tobytes(): column for column in np.isnan(cohort.values).T}
    each = {
        "age": cohort.age[:, None],
        "sex": cohort.sex[:, None],
        "scanner": cohort.scanner[:, None] == np.unique(cohort.scanner),
        "missing_values": np.array(list(missing.values())).T,
    }
    varied = {name: x.astype(float) for name, x in each.items() if np.ptp(np.nan_to_num(x.astype(float)), axis=0).any()}
    return varied | ({"together": np.hstack(list(varied.values()))} if len(varied) > 1 else {})


def confound_predictions(cohort: Cohort, fold: Fold) -> dict[str, Array]:
    labels, result = cohort.labels[fold.train], {}
    for name, values in confounds(cohort).items():
        x = fit_scaler(values[fold.train], class_weights(labels)).apply(values)
        result[name] = class_probabilities(
            LinearClassifier().fit(x[fold.train], labels), x[fold.test], len(cohort.classes)
        )
    return result


def uncorrectable_scanners(cohort: Cohort, fewest: int) -> list[str]:
    """Sentences on each scanner whose effect cannot be told well from disease."""
    labelled, notes = cohort.labels >= 0, []
    names = np.unique(cohort.scanner[labelled & (cohort.scanner != "")])
    for name in names if len(names) > 1 else ():
        on = labelled & (cohort.scanner == name)
        seen = np.unique(cohort.labels[on])
        if on.sum() < fewest:
            notes.append(f"Scanner {name} has fewer than {fewest} scans, so it is not corrected.")
        elif not np.isin(cohort.labels[labelled & ~on], seen).any():
            notes.append(
                f"Scanner {name} shares no class with another, so its effect "
                "cannot be corrected and may pass for disease."
            )
        elif len(seen) == 1:
            notes.append(
                f"Scanner {name} has only {cohort.classes[seen[0]]}; a real difference in those people "
                "cannot be told from its effect."
            )
    return notes
