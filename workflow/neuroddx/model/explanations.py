"""What drove a prediction, and why it may not be trusted."""

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.estimators.base import class_probabilities
from neuroddx.features.cohort import optional_columns
from neuroddx.model.model import Model, outlier_score

SAME_PERSON_WEIGHT = 0.6  # of all grading weight on one reference scan; chosen by hand
UNUSUAL_STANDARD_SCORE = 4.0
TINY = 1e-12  # keeps the logarithm of a probability finite


def drivers(model: Model, standard_scores: Array) -> dict[str, float]:
    """What each region, or value with no region, adds to the log odds of the leading class; largest first.

    That is what the log odds lose when its features are set to the training mean. `standard_scores` is one patient's.
    """
    names, owner = np.unique(
        [feature.region or feature.name for feature in model.ensemble_features], return_inverse=True
    )
    kept = owner != np.arange(-1, len(names))[:, None]  # the first row keeps every feature
    probabilities = class_probabilities(model.ensemble, standard_scores * kept, len(model.classes))
    leading = probabilities[0].argmax()
    others = np.delete(probabilities, leading, axis=1).sum(axis=1)
    log_odds = np.log(probabilities[:, leading] + TINY) - np.log(others + TINY)
    effects = log_odds[0] - log_odds[1:]
    return {str(names[k]): float(effects[k]) for k in np.argsort(-np.abs(effects), kind="stable")}


def missing_inputs(model: Model, values: Array) -> str:
    """Which inputs one patient lacks altogether: "", "csf", "flair" or "csf+flair"."""
    unknown = np.isnan(values[model.columns])
    optional = optional_columns(model.ensemble_features)
    return "+".join(name for name, columns in optional.items() if columns.any() and unknown[columns].all())


def _unknown_scanner(model: Model) -> str:
    warning = "the scanner is not one that the model was trained on, so its effect is not removed"
    if "scanner" not in model.balanced_accuracy:
        return f"{warning}, at a cost that is not known"
    accuracy = model.balanced_accuracy["scanner"]
    return f"{warning}; on scanners left out of training, balanced accuracy was {accuracy:.2f}"


def warnings(model: Model, scanner: str, values: Array, likeness: Array) -> list[str]:
    """For one patient, from their value of each feature and each reference scan's share of their grading weight."""
    found = []
    missing = missing_inputs(model, values)
    if missing and missing in model.balanced_accuracy:
        found.append(
            f"no {missing.upper().replace('+', ' or ')}: cross-validated balanced accuracy is "
            f"{model.balanced_accuracy[missing]:.2f} without, against {model.balanced_accuracy['']:.2f} with"
        )
    known_scanners = model.adjustment.nuisance.scanners
    if len(known_scanners) and scanner not in known_scanners:
        found.append(_unknown_scanner(model))
    measurements = values[None, : len(model.measured_features)]
    if outlier_score(model.features, model.scaler, measurements)[0] > model.outlier_limit:
        found.append(
            "unlike the training cohort: the volumes are further from its mean than those of almost all its members"
        )
    for feature, score in zip(model.features, np.abs(model.scaler.apply(values[None])[0]), strict=True):
        if feature.group in ("age", "csf") and score > UNUSUAL_STANDARD_SCORE:
            found.append(f"unlike the training cohort: {feature.name} is {score:.0f} standard deviations from its mean")
    if likeness.size and likeness.max() > SAME_PERSON_WEIGHT:
        found.append("this person seems to be in the training cohort, so the probabilities are too confident")
    return found
