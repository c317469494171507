"""The out-of-fold probabilities themselves, and the headline's ROC curves and calibration."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from neuroddx.estimators.algorithms.class_weights import class_weights
from neuroddx.evaluation.cross_validation import CrossValidation
from neuroddx.evaluation.experiments import repeat_and_fold
from neuroddx.evaluation.metrics import CALIBRATION_BINS, reliability

ROC_POINTS = 101  # false positive rates, in steps of 0.01


def predictions(cv: CrossValidation, identities: pd.DataFrame) -> pd.DataFrame:
    """A row for each split, experiment and test row. `identities` has the columns that name the cohort's rows."""
    class_names = np.array(cv.classes, object)
    tables = []
    for split, result in cv.folds.items():
        repeat, fold = repeat_and_fold(split)
        experiments = [experiment for experiment in result.probabilities if not experiment.without]
        rows = np.tile(result.test, len(experiments))
        probabilities = np.vstack([result.probabilities[experiment] for experiment in experiments])
        tested = len(result.test)
        columns = {
            "classifier": np.repeat([experiment.classifier for experiment in experiments], tested),
            "features": np.repeat([experiment.features for experiment in experiments], tested),
            "selection": np.repeat([experiment.selection for experiment in experiments], tested),
            "true": class_names[cv.study.cohort.labels[rows]],
            "predicted": class_names[probabilities.argmax(axis=1)],
        }
        for k, name in enumerate(cv.classes):
            columns[f"p_{name}"] = probabilities[:, k]
        tables.append(identities.iloc[rows].assign(repeat=repeat + 1, fold=fold + 1, **columns))
    return pd.concat(tables)


def roc(cv: CrossValidation) -> pd.DataFrame:
    """The headline's curve for each class against the rest, over the rows of all repeats.

    Averaging a person's probabilities over repeats first would score a better model than any that was trained.
    """
    probabilities = cv.probabilities[cv.headline]
    repeats = len(probabilities)
    labels = np.tile(cv.labels, repeats)
    weights = np.tile(cv.person_weights, repeats)
    grid = np.linspace(0, 1, ROC_POINTS)
    curves = []
    for k in np.unique(labels):
        false_rate, true_rate, _ = roc_curve(labels == k, probabilities[..., k].ravel(), sample_weight=weights)
        last_within_rate = false_rate.searchsorted(grid + 1e-9) - 1
        curve = {
            "class": cv.classes[k],
            "false_positive_rate": grid,
            "sensitivity": true_rate[last_within_rate],
            "auc": np.trapezoid(true_rate, false_rate),
        }
        curves.append(pd.DataFrame(curve))
    return pd.concat(curves)


def calibration(cv: CrossValidation) -> pd.DataFrame:
    """The headline's reliability diagram, with the classes weighted to the priors that it assumes."""
    priors = cv.study.settings.priors
    weights = cv.person_weights
    if priors != "observed":
        weights = weights * class_weights(cv.labels)
    if not isinstance(priors, str):
        weights = weights * np.array([priors[name] for name in cv.classes])[cv.labels]
    probabilities = cv.probabilities[cv.headline]
    repeats, _, classes = probabilities.shape
    diagram = reliability(np.tile(cv.labels, repeats), probabilities.reshape(-1, classes), np.tile(weights, repeats))
    return pd.DataFrame({"bin_low": np.arange(CALIBRATION_BINS) / CALIBRATION_BINS, **diagram._asdict()})
