"""Predict new patients with a trained model."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.core.parallel import chunks, thread_map
from neuroddx.estimators.base import class_probabilities
from neuroddx.features.cohort import Cohort, Grams
from neuroddx.features.grading import class_gradings, grading_weigher
from neuroddx.model import explanations
from neuroddx.model.model import Model
from neuroddx.model.plausible_sets import plausible

REGIONS_AT_ONCE = 16  # bounds the memory that the grading weights of many patients take


@dataclass(frozen=True)
class Prediction:
    probabilities: Array  # of each class
    plausible: Array  # whether each class is in the plausible set
    warnings: list[str]
    drivers: dict[str, float]  # what each region or value adds to the log odds of the leading class
    values: Array  # of each of the model's features
    likeness: Array  # each reference scan's share of the grading weight, over all regions


def _grade(model: Model, patients: Cohort, grams: Grams | None) -> tuple[Array, Array]:
    """The gradings, shaped (patients, gradings), and the likeness, shaped (patients, reference scans)."""
    reference = model.reference
    if reference is None or grams is None:
        return np.zeros((len(patients), 0)), np.zeros((len(patients), 0))
    everyone = reference.followed_by(patients)
    reference_rows, patient_rows = np.split(np.arange(len(everyone)), [len(reference)])
    weigh = grading_weigher(everyone, reference_rows, patient_rows, model.adjustment.nuisance, model.grader)
    gradings = []
    total_weight = np.zeros((len(patients), len(reference)))
    for batch in chunks(len(model.regions), REGIONS_AT_ONCE):
        weights_by_region = thread_map(lambda region: weigh(grams(region)), range(batch.start, batch.stop))
        for region, weights in zip(model.regions[batch], weights_by_region, strict=True):
            gradings.append(class_gradings(weights, reference.labels, model.classes, region.modality, model.grader))
            total_weight += np.nan_to_num(weights)
    likeness = total_weight / np.maximum(total_weight.sum(axis=1, keepdims=True), 1e-12)
    return np.hstack(gradings), likeness


def predict(model: Model, patients: Cohort, grams: Grams | None) -> list[Prediction]:
    """`patients` holds the model's measured features. `grams` cover the reference scans and then the patients."""
    gradings, likeness = _grade(model, patients, grams)
    values = np.hstack([model.adjustment.apply(patients), gradings])
    standard_scores = model.scaler.apply(values)[:, model.columns]
    probabilities = class_probabilities(model.ensemble, standard_scores, len(model.classes))
    predictions = []
    for k in range(len(patients)):
        thresholds = model.thresholds[explanations.missing_inputs(model, values[k])]
        predictions.append(
            Prediction(
                probabilities=probabilities[k],
                plausible=plausible(probabilities[k : k + 1], thresholds)[0],
                warnings=explanations.warnings(model, patients.scanner[k], values[k], likeness[k]),
                drivers=explanations.drivers(model, standard_scores[k]),
                values=values[k],
                likeness=likeness[k],
            )
        )
    return predictions
