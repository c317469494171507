"""A cohort with its evaluation settings, and how it is cut into splits."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neuroddx.config.settings import EvaluationSettings
from neuroddx.core.folds import Fold, inner_folds, leave_scanner_out, stratified_folds
from neuroddx.evaluation.experiments import FULL, Experiment, experiments, repeat_and_fold, split_names
from neuroddx.features.cohort import Cohort, Feature, GradedRegion, columns_of
from neuroddx.features.grader import Grader, grading_features


@dataclass(frozen=True)
class Study:
    cohort: Cohort
    settings: EvaluationSettings
    regions: tuple[GradedRegion, ...] = ()
    vascular: str | None = None
    models: tuple[Experiment, ...] = ()

    @property
    def grader(self) -> Grader:
        return Grader(self.settings.grading_l1, self.settings.grading_l2, self.vascular)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return self.cohort.features + grading_features(self.regions, self.cohort.classes, self.grader)

    @cached_property
    def feature_sets(self) -> list[str]:
        """Those asked for that have columns, less any that only repeats an earlier one."""
        distinct: dict[bytes, str] = {}
        for name in self.settings.feature_sets:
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
        return stratified_folds(cohort.labels, cohort.person, self.settings.folds, self.settings.seed + repeat)[fold]

    def with_inner(self, outer: Fold, split: str) -> list[Fold]:
        """The outer fold and then its inner ones; none at all if there is nothing to learn or to score."""
        labels, settings = self.cohort.labels, self.settings
        if len(set(labels[outer.train])) < 2 or not (outer.test.size or split == FULL):
            return []
        needed = settings.search_steps or any(e.classifier == "ensemble" for e in self.experiments(split))
        return [
            outer,
            *inner_folds(labels, self.cohort.person, outer.train, settings.inner_folds if needed else 0, settings.seed),
        ]
