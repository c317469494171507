"""Read new patients with a trained model."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.core.parallel import thread_map
from neuroddx.estimators.base import class_probabilities
from neuroddx.features.cohort import Cohort, Grams, optional_columns
from neuroddx.features.grading import grading_weigher, shares
from neuroddx.model import plausible_sets as conformal
from neuroddx.model.model import Model, oddness

SAME_SCAN_WEIGHT = 0.6


@dataclass(frozen=True)
class Reading:
    probabilities: Array
    plausible: Array
    warnings: list[str]
    drivers: dict[str, float]  # what each region or value adds to the log odds of the leading class
    values: Array  # one for each of the model's features
    likeness: Array  # each reference scan's mean grading weight


def _grade(model: Model, patients: Cohort, grams: Grams | None) -> tuple[Array, Array]:
    """The gradings, and the mean weights behind them. `grams` cover the reference rows and then the patients."""
    reference = model.reference
    if reference is None or grams is None:
        return np.zeros((2, len(patients), 0))  # type: ignore[return-value]
    joined = reference.followed_by(patients)
    train, rows = np.split(np.arange(len(joined)), [len(reference)])
    weigh = grading_weigher(joined, train, rows, model.adjustment.nuisance, model.grader)
    total = np.zeros((len(rows), len(train)))

    def one(region: int) -> tuple[Array, Array]:
        weights = weigh(grams(region))
        return shares(weights, reference.labels, model.classes, model.regions[region].modality, model.grader), weights

    gradings = []
    for start in range(0, len(model.regions), 16):  # a few at a time bounds the memory for many patients
        for graded, weights in thread_map(one, range(start, min(start + 16, len(model.regions)))):
            gradings.append(graded)
            total += np.nan_to_num(weights)
    return np.hstack(gradings), total / np.maximum(total.sum(axis=1, keepdims=True), 1e-12)


def _drivers(model: Model, x: Array) -> dict[str, float]:
    """Set one region's features at a time to the training mean, and see what the leading class loses."""
    features = [model.features[k] for k in model.columns]
    names, group = np.unique([f.region or f.name for f in features], return_inverse=True)
    said = class_probabilities(model.ensemble, x * (group != np.arange(-1, len(names))[:, None]), len(model.classes))
    leading = said[0].argmax()
    odds = np.log(said[:, leading] + 1e-12) - np.log(np.delete(said, leading, axis=1).sum(axis=1) + 1e-12)
    return {str(names[k]): float(odds[0] - odds[k + 1]) for k in np.argsort(-np.abs(odds[0] - odds[1:]), kind="stable")}


def _lacking(model: Model, values: Array) -> str:
    optional = optional_columns([model.features[k] for k in model.columns])
    return "+".join(
        name for name, columns in optional.items() if columns.any() and np.isnan(values[model.columns][columns]).all()
    )


def _warnings(model: Model, patient: Cohort, values: Array, likeness: Array) -> list[str]:
    notes, lacking, known = [], _lacking(model, values), model.adjustment.nuisance.scanners
    if lacking in model.accuracy and lacking:
        what = lacking.upper().replace("+", " or ")
        notes.append(
            f"no {what}: cross-validated balanced accuracy is {model.accuracy[lacking]:.2f} without, "
            f"against {model.accuracy['']:.2f} with"
        )
    if len(known) and patient.scanner[0] not in known:
        cost = (
            f"; on scanners left out of training, balanced accuracy was {model.accuracy['scanner']:.2f}"
            if "scanner" in model.accuracy
            else ", at a cost that is not known"
        )
        notes.append(f"the scanner is not one that the model was trained on, so its effect is not removed{cost}")
    if oddness(model.features, model.scaler, values[None, : patient.values.shape[1]])[0] > model.usual_oddness:
        notes.append(
            "unlike the training cohort: the volumes are further from its mean than those of almost all its members"
        )
    scores = model.scaler.apply(values[None])[0]
    notes += [
        f"unlike the training cohort: {feature.name} is {abs(score):.0f} standard deviations from its mean"
        for feature, score in zip(model.features, scores, strict=True)
        if feature.group in ("age", "csf") and abs(score) > 4
    ]
    if likeness.size and likeness.max() > SAME_SCAN_WEIGHT:
        notes.append("this person seems to be in the training cohort, so the probabilities are too confident")
    return notes


def read(model: Model, patients: Cohort, grams: Grams | None) -> list[Reading]:
    gradings, likeness = _grade(model, patients, grams)
    values = np.hstack([model.adjustment.apply(patients), gradings])
    x = model.scaler.apply(values)[:, model.columns]
    said = class_probabilities(model.ensemble, x, len(model.classes))
    readings = []
    for k in range(len(patients)):
        least = model.thresholds[_lacking(model, values[k])]
        warnings = _warnings(model, patients.take(np.array([k])), values[k], likeness[k])
        readings.append(
            Reading(
                said[k],
                conformal.plausible(said[k : k + 1], least)[0],
                warnings,
                _drivers(model, x[k]),
                values[k],
                likeness[k],
            )
        )
    return readings
