"""A trained model: everything that reads a new patient, but for the grading library's voxels."""

from dataclasses import dataclass, replace

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.estimators.ensemble import EnsembleClassifier
from neuroddx.evaluation.evaluate import fit
from neuroddx.evaluation.experiments import Experiment
from neuroddx.evaluation.fold_features import FoldFeatures, scale_fold
from neuroddx.evaluation.study import Study
from neuroddx.features.cohort import Cohort, Feature, GradedRegion, columns_of
from neuroddx.features.grader import Grader
from neuroddx.features.norms import Norms, fit_norms
from neuroddx.features.scaling import Scaler
from neuroddx.features.scanner_regression import Adjustment


@dataclass(frozen=True)
class Model:
    """`features` are the table's and then the gradings; the ensemble sees `columns` of them.

    `thresholds` and `accuracy` come from cross-validation, keyed by the inputs that a patient lacks.
    """

    classes: tuple[str, ...]
    features: tuple[Feature, ...]
    columns: Array
    adjustment: Adjustment
    scaler: Scaler
    ensemble: EnsembleClassifier
    people: Array
    thresholds: dict[str, Array]
    accuracy: dict[str, float]
    usual_oddness: float
    norms: Norms | None
    grader: Grader
    regions: tuple[GradedRegion, ...]
    reference: Cohort | None  # the grading library's rows, with no features

    @property
    def table_features(self) -> tuple[Feature, ...]:
        return tuple(feature for feature in self.features if feature.group != "grading")

    def scanner_adjusted(self, cohort: Cohort) -> Array:
        """The table with only the scanner's term removed, for centiles."""
        return self.adjustment.apply(replace(cohort, head_ml=np.full(len(cohort), np.nan)))


def oddness(features: tuple[Feature, ...], scaler: Scaler, values: Array) -> Array:
    """The root mean square of each row's standard scores; lesions and gradings are too skewed to help."""
    used = np.array([f.group in ("volumes", "lampe", "table") for f in features[: values.shape[1]]])
    head = Scaler(scaler.mean[: len(used)], scaler.inverse_sd[: len(used)])
    squares = np.square(head.apply(values, limit=10)[:, used]).sum(axis=1)
    return np.sqrt(squares / np.maximum(np.isfinite(values[:, used]).sum(axis=1), 1))


def train(
    study: Study, experiment: Experiment, prepared: list[FoldFeatures], control: str | None,
    thresholds: dict[str, Array], accuracy: dict[str, float],
) -> Model:  # fmt: skip
    views, columns = [scale_fold(study, one) for one in prepared], columns_of(study.features, experiment.features)
    ensemble, _ = fit(study, experiment, views, [columns] * len(views))
    rows, adjustment, scaler = study.cohort.take(prepared[0].fold.train), prepared[0].adjustment, views[0].scaler
    graded = any(study.features[k].group == "grading" for k in columns)
    width = len(study.features if graded else rows.features)
    odd = oddness(study.features, scaler, adjustment.apply(rows))
    model = Model(
        classes=rows.classes,
        features=study.features[:width],
        columns=columns,
        adjustment=adjustment,
        scaler=Scaler(scaler.mean[:width], scaler.inverse_sd[:width]),
        ensemble=ensemble,
        people=np.array([len(set(rows.person[rows.labels == k])) for k in range(len(rows.classes))]),
        thresholds=thresholds,
        accuracy=accuracy,
        # A new row lies a little further out than those that the mean was taken from.
        usual_oddness=float(np.percentile(odd, 99) * (1.1 + 5 / len(rows))),
        norms=None,
        grader=study.grader,
        regions=study.regions if graded else (),
        reference=replace(rows, values=rows.values[:, :0], features=(), head_ml=np.full(len(rows), np.nan))
        if graded
        else None,
    )
    controls = rows.take(np.flatnonzero(np.array(rows.classes)[rows.labels] == control))
    return replace(model, norms=fit_norms(model.scanner_adjusted(controls), controls))
