"""The out-of-fold probabilities of all splits put together, and their scores. The tables are made from these."""

from collections.abc import Mapping

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.evaluation import intervals, metrics
from neuroddx.evaluation.evaluate import SplitResult
from neuroddx.evaluation.experiments import Experiment, headline, is_cross_validation, is_scanner_split, repeat_and_fold
from neuroddx.evaluation.study import Study

# For each metric, an array shaped (repeats, 1 + bootstrap draws). The first column is the cohort itself.
type Scores = dict[str, Array]


class CrossValidation:
    """A study's finished splits. In every score each person counts once, however many scans they have.

    Attributes
    ----------
    folds, scanner_splits
        The results of the cross-validation splits, by name, and of those that leave a scanner out.
    rows, labels, person_weights
        The cohort's rows that were tested, with the class code and the weight of each.
    probabilities, scores
        For each experiment, its out-of-fold probabilities shaped (repeats, rows, classes), and their scores.
    experiments
        Those experiments that hide no input from the test rows.
    """

    def __init__(self, study: Study, results: Mapping[str, SplitResult]) -> None:
        cohort = study.cohort
        settings = study.settings
        self.study = study
        self.classes = cohort.classes
        self.main_features = study.feature_sets[0]
        self.headline = headline(settings, study.feature_sets)
        self.folds = {split: result for split, result in results.items() if is_cross_validation(split)}
        self.scanner_splits = [result for split, result in results.items() if is_scanner_split(split)]

        self.rows = np.unique(np.concatenate([result.test for result in self.folds.values()]))
        self.labels = cohort.labels[self.rows]
        self.person_weights = cohort.person_weights(self.rows)
        counts = intervals.bootstrap_counts(self.labels, cohort.person[self.rows], settings.bootstrap, settings.seed)
        self._draw_weights = np.vstack([np.ones(len(self.rows)), counts]) * self.person_weights
        class_sizes = np.bincount(self.labels, self.person_weights)[np.unique(self.labels)]
        self._undetectable = intervals.undetectable_share(class_sizes)

        self.probabilities = self.join_folds({split: result.probabilities for split, result in self.folds.items()})
        self.scores = {experiment: self.score(values) for experiment, values in self.probabilities.items()}
        self.experiments = [experiment for experiment in self.probabilities if not experiment.without]

    def join_folds[Key](self, by_split: Mapping[str, Mapping[Key, Array]]) -> dict[Key, Array]:
        """Join each split's test probabilities into one array for each key, shaped (repeats, rows, classes).

        A key has only the repeats that ran it. A row whose fold could not be trained gets equal probabilities.
        """
        classes = len(self.classes)
        joined: dict[Key, dict[int, Array]] = {}
        for split, by_key in by_split.items():
            repeat, _ = repeat_and_fold(split)
            positions = self.rows.searchsorted(self.folds[split].test)
            for key, probabilities in by_key.items():
                repeats = joined.setdefault(key, {})
                if repeat not in repeats:
                    repeats[repeat] = np.full((len(self.rows), classes), 1 / classes)
                repeats[repeat][positions] = probabilities
        return {key: np.stack(list(repeats.values())) for key, repeats in joined.items()}

    def score(self, probabilities: Array) -> Scores:
        """Score probabilities shaped (repeats, rows, classes), on the cohort and on every bootstrap draw."""
        by_repeat = [metrics.scores(self.labels, repeat, self._draw_weights) for repeat in probabilities]
        stacked = {}
        for metric in metrics.METRICS:
            stacked[metric] = np.stack([scores[metric] for scores in by_repeat])
        return stacked

    def estimate(self, scores: Array) -> intervals.Estimate:
        """One metric's mean and interval, allowing for what a cohort of this size could miss."""
        return intervals.estimate(scores, self._undetectable)

    def confusion_counts(self, experiment: Experiment) -> Array:
        """People, shaped (repeats, true class, predicted class)."""
        weights = self.person_weights[None]
        by_repeat = [metrics.confusion(self.labels, repeat, weights) for repeat in self.probabilities[experiment]]
        return np.concatenate(by_repeat)
