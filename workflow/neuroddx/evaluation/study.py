"""A cohort with its evaluation settings, and how it is cut into splits."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neuroddx.config.settings import EvaluationSettings
from neuroddx.core.folds import Fold, inner_folds, leave_scanner_out, stratified_folds
from neuroddx.evaluation.experiments import (
    FULL,
    Experiment,
    experiments,
    is_scanner_split,
    repeat_and_fold,
    scanner_rank,
    split_names,
)
from neuroddx.features.cohort import Cohort, Feature, GradedRegion, columns_of
from neuroddx.features.grading import Grader, grading_features


@dataclass(frozen=True)
class Study:
    """Everything that an evaluation depends on, but for the graded regions' Gram matrices."""

    cohort: Cohort
    settings: EvaluationSettings
    regions: tuple[GradedRegion, ...] = ()
    vascular: str | None = None  # the class that is graded on FLAIR
    models: tuple[Experiment, ...] = ()  # those that will be trained on everyone and saved

    @property
    def grader(self) -> Grader:
        return Grader(self.settings.grading_l1, self.settings.grading_l2, self.vascular)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """The cohort's features and then the gradings. Column numbers throughout evaluation index these."""
        return self.cohort.features + grading_features(self.regions, self.cohort.classes, self.grader)

    @cached_property
    def feature_sets(self) -> list[str]:
        """Those asked for that have columns, without any that repeats an earlier one. The first is the main set."""
        name_by_columns: dict[bytes, str] = {}
        for name in self.settings.feature_sets:
            columns = columns_of(self.features, name)
            if columns.size:
                name_by_columns.setdefault(columns.tobytes(), name)
        return list(name_by_columns.values()) or ["all"]

    @property
    def scanners(self) -> list[str]:
        """The scanners of the labelled rows, from the most scans to the fewest."""
        known = (self.cohort.labels >= 0) & (self.cohort.scanner != "")
        counts = Counter(self.cohort.scanner[known].tolist())
        return [name for name, _ in counts.most_common()]

    @property
    def splits(self) -> list[str]:
        """The names of the splits that give scores."""
        return split_names(self.settings, len(self.scanners))

    def experiments(self, split: str) -> list[Experiment]:
        return experiments(split, self.settings, self.feature_sets, self.models)

    def outer_fold(self, split: str) -> Fold:
        """A split's training and test rows. Those of `FULL` are the labelled and the unlabelled rows."""
        cohort = self.cohort
        if split == FULL:
            return Fold(np.flatnonzero(cohort.labels >= 0), np.flatnonzero(cohort.labels < 0))
        if is_scanner_split(split):
            # The slice is empty if a scanner was planned for, but all its scans failed.
            rank = scanner_rank(split)
            on_scanner = np.isin(cohort.scanner, self.scanners[rank : rank + 1])
            return leave_scanner_out(cohort.labels, cohort.person, on_scanner)
        repeat, fold = repeat_and_fold(split)
        return stratified_folds(cohort.labels, cohort.person, self.settings.folds, self.settings.seed + repeat)[fold]

    def with_inner(self, outer: Fold, split: str) -> list[Fold]:
        """The outer fold, then its inner ones if search or the ensemble needs them.

        The list is empty if there is nothing to learn or to score.
        """
        labels = self.cohort.labels
        settings = self.settings
        if len(set(labels[outer.train])) < 2:
            return []
        if not outer.test.size and split != FULL:
            return []
        runs_ensemble = any(experiment.classifier == "ensemble" for experiment in self.experiments(split))
        if not settings.search_steps and not runs_ensemble:
            return [outer]
        return [outer, *inner_folds(labels, self.cohort.person, outer.train, settings.inner_folds, settings.seed)]
