"""A cohort with its settings, and the steps that turn one split of it into features.

Every step learns from a fold's training rows alone, and inner folds repeat all of them.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neuroddx.geometry import Array
from neuroddx.learning.cohort import Cohort, Feature, GradedRegion, class_weights, columns_of
from neuroddx.learning.experiments import FULL, Experiment, Settings, experiments, repeat_and_fold, split_names
from neuroddx.learning.folds import Fold, inner_folds, leave_scanner_out, stratified_folds
from neuroddx.learning.grader import Grader, grading_features
from neuroddx.learning.scaling import Scaler, fit_scaler
from neuroddx.learning.scanner_regression import Adjustment, fit_adjustment, nuisance_of
from neuroddx.learning.selection import select


@dataclass(frozen=True)
class Study:
    cohort: Cohort
    settings: Settings
    regions: tuple[GradedRegion, ...] = ()
    vascular: str | None = None
    models: tuple[Experiment, ...] = ()

    @property
    def grader(self) -> Grader:
        return Grader(self.settings["grading_l1"], self.settings["grading_l2"], self.vascular)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return self.cohort.features + grading_features(self.regions, self.cohort.classes, self.grader)

    @cached_property
    def feature_sets(self) -> list[str]:
        """Those asked for that have columns, less any that only repeats an earlier one."""
        distinct: dict[bytes, str] = {}
        for name in self.settings["feature_sets"]:
            distinct.setdefault(columns_of(self.features, name).tobytes(), name)
        return [name for columns, name in distinct.items() if columns] or ["all"]

    @property
    def scanners(self) -> list[str]:
        """Largest first."""
        counts = Counter(self.cohort.scanner[(self.cohort.labels >= 0) & (self.cohort.scanner != "")].tolist())
        return [name for name, _ in counts.most_common()]

    @property
    def splits(self) -> list[str]:
        return split_names(self.settings, len(self.scanners))

    def experiments(self, split: str) -> list[Experiment]:
        return experiments(split, self.settings, self.feature_sets, self.models)

    def outer_fold(self, split: str) -> Fold:
        cohort = self.cohort
        if split == FULL:
            return Fold(np.flatnonzero(cohort.labels >= 0), np.flatnonzero(cohort.labels < 0))
        if split.startswith("scanner"):
            name = self.scanners[int(split.removeprefix("scanner")) - 1 :][:1]
            return leave_scanner_out(cohort.labels, cohort.person, np.isin(cohort.scanner, name))
        repeat, fold = repeat_and_fold(split)
        return stratified_folds(cohort.labels, cohort.person, self.settings["folds"], self.settings["seed"] + repeat)[
            fold
        ]

    def with_inner(self, outer: Fold, split: str) -> list[Fold]:
        """The outer fold and then its inner ones; none at all if there is nothing to learn or to score."""
        labels, settings = self.cohort.labels, self.settings
        if len(set(labels[outer.train])) < 2 or not (outer.test.size or split == FULL):
            return []
        needed = settings["search_steps"] or any(e.classifier == "ensemble" for e in self.experiments(split))
        return [
            outer,
            *inner_folds(
                labels, self.cohort.person, outer.train, settings["inner_folds"] if needed else 0, settings["seed"]
            ),
        ]


@dataclass(frozen=True)
class Prepared:
    """One fold, with what has been learned from its training rows so far."""

    fold: Fold
    adjustment: Adjustment
    gradings: Array | None = None  # training rows, then test rows


@dataclass(frozen=True)
class View:
    """One fold's standard scores."""

    fold: Fold
    scaler: Scaler
    train: Array
    test: Array


def regress(study: Study, folds: list[Fold]) -> list[Prepared]:
    def one(fold: Fold) -> Prepared:
        train = study.cohort.take(fold.train)
        nuisance = nuisance_of(train, study.settings["scanner_regression"] != "none")
        return Prepared(fold, fit_adjustment(train, nuisance, study.settings["volumes"]))

    return [one(fold) for fold in folds]


def feature_values(study: Study, prepared: Prepared) -> Array:
    values = prepared.adjustment.apply(study.cohort.take(np.r_[prepared.fold.train, prepared.fold.test]))
    return values if prepared.gradings is None else np.hstack([values, prepared.gradings])


def view(study: Study, prepared: Prepared) -> View:
    values, train = feature_values(study, prepared), prepared.fold.train
    scaler = fit_scaler(values[: len(train)], class_weights(study.cohort.labels[train]))
    return View(prepared.fold, scaler, *np.split(scaler.apply(values), [len(train)]))


type Selections = dict[str, list[Array]]  # for each feature set, the columns kept in each fold


def select_features(study: Study, split: str, prepared: list[Prepared]) -> Selections:
    """Inner folds select only where a search will use them."""
    wanted = {e.features for e in study.experiments(split) if e.selection == "sparse"}
    wanted |= set() if split == FULL else {study.feature_sets[0]}
    views = [view(study, one) for one in prepared[: None if study.settings["search_steps"] else 1]]
    result = {}
    for name in sorted(wanted):
        columns = columns_of(study.features, name)
        strength = study.settings["selection_strength"]
        result[name] = [
            columns[select(v.train[:, columns], study.cohort.labels[v.fold.train], strength)] for v in views
        ]
    return result
