"""From one split of a study to its features: scanner regression, grading, scaling and selection.

Every step learns from a fold's training rows alone, and inner folds repeat all of them. A list of folds has the outer
fold first.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from neuroddx.core.folds import Fold
from neuroddx.core.geometry import Array
from neuroddx.core.parallel import thread_map
from neuroddx.estimators.algorithms.class_weights import class_weights
from neuroddx.estimators.algorithms.sparse_regression import select
from neuroddx.evaluation.experiments import FULL
from neuroddx.evaluation.study import Study
from neuroddx.features.cohort import Grams, columns_of
from neuroddx.features.grading import class_gradings, grading_weigher
from neuroddx.features.scaling import Scaler, fit_scaler
from neuroddx.features.scanner_regression import Adjustment, fit_adjustment, fit_nuisance

type Selections = dict[str, list[Array]]  # for each feature set, the columns kept in each fold


@dataclass(frozen=True)
class FoldFeatures:
    """One fold, with what has been learned from its training rows so far."""

    fold: Fold
    adjustment: Adjustment
    gradings: Array | None = None  # shaped (rows, grading features)

    @property
    def rows(self) -> Array:
        """The fold's training rows and then its test rows."""
        return np.concatenate([self.fold.train, self.fold.test])


@dataclass(frozen=True)
class ScaledFold:
    """One fold's standard scores, with a column for each of the study's features."""

    fold: Fold
    scaler: Scaler
    train: Array
    test: Array


def regress_scanner(study: Study, folds: list[Fold]) -> list[FoldFeatures]:
    """Fit the scanner and head-size terms in each fold."""
    prepared = []
    for fold in folds:
        train = study.cohort.take(fold.train)
        nuisance = fit_nuisance(train, correct_scanners=study.settings.scanner_regression != "none")
        prepared.append(FoldFeatures(fold, fit_adjustment(train, nuisance, study.settings.volumes)))
    return prepared


def grade(study: Study, grams: Grams, prepared: Sequence[FoldFeatures]) -> list[FoldFeatures]:
    """Add each fold's gradings. Every region's Gram matrix is read once, for all the folds."""
    if not study.regions:
        return list(prepared)
    cohort = study.cohort
    grader = study.grader
    weighers = [
        grading_weigher(cohort, features.fold.train, features.rows, features.adjustment.nuisance, grader)
        for features in prepared
    ]

    def grade_region(region: int) -> list[Array]:
        gram = grams(region)
        modality = study.regions[region].modality
        by_fold = []
        for weights_for, features in zip(weighers, prepared, strict=True):
            labels = cohort.labels[features.fold.train]
            by_fold.append(class_gradings(weights_for(gram), labels, cohort.classes, modality, grader))
        return by_fold

    by_region = thread_map(grade_region, range(len(study.regions)))
    graded = []
    for k, features in enumerate(prepared):
        gradings = np.hstack([by_fold[k] for by_fold in by_region])
        graded.append(replace(features, gradings=gradings))
    return graded


def scale_fold(study: Study, prepared: FoldFeatures) -> ScaledFold:
    """Correct the fold's measurements, append its gradings, and standardise them all on its training rows."""
    values = prepared.adjustment.apply(study.cohort.take(prepared.rows))
    if prepared.gradings is not None:
        values = np.hstack([values, prepared.gradings])
    train = prepared.fold.train
    scaler = fit_scaler(values[: len(train)], class_weights(study.cohort.labels[train]))
    scores = scaler.apply(values)
    return ScaledFold(prepared.fold, scaler, train=scores[: len(train)], test=scores[len(train) :])


def select_features(study: Study, split: str, prepared: list[FoldFeatures]) -> Selections:
    """Sparse selection in each feature set that needs it. Inner folds select only if a search will use them."""
    feature_sets = {experiment.features for experiment in study.experiments(split) if experiment.selection == "sparse"}
    if split != FULL:
        feature_sets.add(study.feature_sets[0])  # for the table of importance
    if not study.settings.search_steps:
        prepared = prepared[:1]
    folds = [scale_fold(study, features) for features in prepared]

    selections: Selections = {}
    for name in sorted(feature_sets):
        columns = columns_of(study.features, name)
        selections[name] = []
        for scaled in folds:
            labels = study.cohort.labels[scaled.fold.train]
            kept = select(scaled.train[:, columns], labels, study.settings.selection_strength)
            selections[name].append(columns[kept])
    return selections
