"""From one split of a study to its features: scanner regression, grading, scaling and selection.

Every step learns from a fold's training rows alone, and inner folds repeat all of them.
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
from neuroddx.features.grading import grading_weigher, shares
from neuroddx.features.scaling import Scaler, fit_scaler
from neuroddx.features.scanner_regression import Adjustment, fit_adjustment, fit_nuisance


@dataclass(frozen=True)
class FoldFeatures:
    """One fold, with what has been learned from its training rows so far."""

    fold: Fold
    adjustment: Adjustment
    gradings: Array | None = None  # training rows, then test rows


@dataclass(frozen=True)
class ScaledFold:
    """One fold's standard scores."""

    fold: Fold
    scaler: Scaler
    train: Array
    test: Array


def regress_scanner(study: Study, folds: list[Fold]) -> list[FoldFeatures]:
    def one(fold: Fold) -> FoldFeatures:
        train = study.cohort.take(fold.train)
        nuisance = fit_nuisance(train, study.settings.scanner_regression != "none")
        return FoldFeatures(fold, fit_adjustment(train, nuisance, study.settings.volumes))

    return [one(fold) for fold in folds]


def grade(study: Study, grams: Grams, prepared: Sequence[FoldFeatures]) -> list[FoldFeatures]:
    """Add each fold's gradings, reading every region once."""
    cohort, grader = study.cohort, study.grader
    if not study.regions:
        return list(prepared)
    weighers = [
        grading_weigher(cohort, p.fold.train, np.r_[p.fold.train, p.fold.test], p.adjustment.nuisance, grader)
        for p in prepared
    ]

    def one(region: int) -> list[Array]:
        gram, modality = grams(region), study.regions[region].modality
        pairs = zip(weighers, prepared, strict=True)
        return [
            shares(weigh(gram), cohort.labels[p.fold.train], cohort.classes, modality, grader) for weigh, p in pairs
        ]

    parts = zip(*thread_map(one, range(len(study.regions))), strict=True)
    return [replace(p, gradings=np.hstack(part)) for p, part in zip(prepared, parts, strict=True)]


def feature_values(study: Study, prepared: FoldFeatures) -> Array:
    values = prepared.adjustment.apply(study.cohort.take(np.r_[prepared.fold.train, prepared.fold.test]))
    return values if prepared.gradings is None else np.hstack([values, prepared.gradings])


def scale_fold(study: Study, prepared: FoldFeatures) -> ScaledFold:
    values, train = feature_values(study, prepared), prepared.fold.train
    scaler = fit_scaler(values[: len(train)], class_weights(study.cohort.labels[train]))
    return ScaledFold(prepared.fold, scaler, *np.split(scaler.apply(values), [len(train)]))


type Selections = dict[str, list[Array]]  # for each feature set, the columns kept in each fold


def select_features(study: Study, split: str, prepared: list[FoldFeatures]) -> Selections:
    """Inner folds select only where a search will use them."""
    wanted = {e.features for e in study.experiments(split) if e.selection == "sparse"}
    wanted |= set() if split == FULL else {study.feature_sets[0]}
    views = [scale_fold(study, one) for one in prepared[: None if study.settings.search_steps else 1]]
    result = {}
    for name in sorted(wanted):
        columns = columns_of(study.features, name)
        strength = study.settings.selection_strength
        result[name] = [
            columns[select(v.train[:, columns], study.cohort.labels[v.fold.train], strength)] for v in views
        ]
    return result
