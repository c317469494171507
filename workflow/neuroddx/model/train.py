"""Fit the ensemble to every labelled scan."""

from dataclasses import replace

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.estimators.ensemble import EnsembleClassifier
from neuroddx.evaluation.evaluate import fit_classifier
from neuroddx.evaluation.experiments import Experiment
from neuroddx.evaluation.fold_features import FoldFeatures, scale_fold
from neuroddx.evaluation.results import OutOfFold
from neuroddx.evaluation.study import Study
from neuroddx.features.cohort import columns_of
from neuroddx.features.norms import fit_norms
from neuroddx.features.scaling import Scaler
from neuroddx.model.model import Model, outlier_score, without_scanner_effect
from neuroddx.model.plausible_sets import mean_thresholds

USUAL_PERCENTILE = 99


def _outlier_limit(training_scores: Array) -> float:
    """A new row lies further out than those that gave the mean, the more so in a small cohort. Chosen by hand."""
    allowance = 1.1 + 5 / len(training_scores)
    return float(np.percentile(training_scores, USUAL_PERCENTILE) * allowance)


def train(
    study: Study, experiment: Experiment, folds: list[FoldFeatures], control: str | None, tested: OutOfFold
) -> Model:
    """`folds` are the whole cohort and then its inner folds. `tested` is how the experiment did in cross-validation."""
    scaled = [scale_fold(study, fold) for fold in folds]
    columns = columns_of(study.features, experiment.features)
    ensemble = fit_classifier(study, experiment, scaled, [columns] * len(scaled)).model
    assert isinstance(ensemble, EnsembleClassifier)
    training = study.cohort.take(folds[0].fold.train)
    adjustment = folds[0].adjustment
    scaler = scaled[0].scaler

    if any(study.features[column].group == "grading" for column in columns):
        features = study.features
        regions = study.regions
        no_head_size = np.full(len(training), np.nan)
        reference = replace(training, values=training.values[:, :0], features=(), head_ml=no_head_size)
    else:
        features = training.features
        regions = ()
        reference = None

    controls = training.take(np.flatnonzero(np.array(training.classes)[training.labels] == control))
    tested_rows = study.cohort.take(tested.rows)
    return Model(
        classes=training.classes,
        people=np.array([len(set(training.person[training.labels == k])) for k in range(len(training.classes))]),
        features=features,
        columns=columns,
        adjustment=adjustment,
        scaler=Scaler(scaler.mean[: len(features)], scaler.inverse_sd[: len(features)]),
        ensemble=ensemble,
        thresholds={
            withheld: mean_thresholds(tested_rows.labels, tested_rows.person, probabilities)
            for withheld, probabilities in tested.probabilities.items()
        },
        balanced_accuracy=tested.balanced_accuracy,
        outlier_limit=_outlier_limit(outlier_score(features, scaler, adjustment.apply(training))),
        norms=fit_norms(without_scanner_effect(adjustment, controls), controls),
        grader=study.grader,
        regions=regions,
        reference=reference,
    )
