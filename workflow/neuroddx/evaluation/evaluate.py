"""Train and test every experiment of one split."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.estimators.base import ProbabilisticClassifier, class_probabilities
from neuroddx.estimators.dnn import DNNClassifier
from neuroddx.estimators.ensemble import EnsembleClassifier, InnerFold
from neuroddx.evaluation.audits.confounds import confound_probabilities
from neuroddx.evaluation.audits.lime import LimeTotals, explain_fold
from neuroddx.evaluation.classifiers import build_classifier
from neuroddx.evaluation.experiments import MODEL, Experiment, is_cross_validation
from neuroddx.evaluation.fold_features import FoldFeatures, ScaledFold, Selections, scale_fold
from neuroddx.evaluation.search import SEARCH_SPACES, Hyperparameters, search_hyperparameters
from neuroddx.evaluation.study import Study
from neuroddx.features.cohort import Feature, columns_of, optional_columns


@dataclass
class SplitResult:
    """What one split gave. All probabilities are shaped (test rows, classes)."""

    test: Array  # the cohort's rows that were tested
    selected: Array  # the columns that sparse selection kept in the main feature set
    probabilities: dict[Experiment, Array] = field(default_factory=dict)
    confounds: dict[str, Array] = field(default_factory=dict)  # probabilities from each confound alone
    tuned: dict[Experiment, Hyperparameters] = field(default_factory=dict)
    loss_curve: Array | None = None  # the DNN's
    lime: dict[str, LimeTotals] = field(default_factory=dict)  # by classifier


class FittedClassifier(NamedTuple):
    model: ProbabilisticClassifier
    tuned: Hyperparameters  # empty if there was no search


def evaluate(study: Study, split: str, prepared: list[FoldFeatures], selections: Selections) -> SplitResult | None:
    """Run a split's experiments. `prepared` has its outer fold, then the inner ones. With no fold it gives None."""
    if not prepared:
        return None
    folds = [scale_fold(study, fold) for fold in prepared]
    outer = folds[0]
    classes = len(study.cohort.classes)
    result = SplitResult(
        test=outer.fold.test,
        selected=selections[study.feature_sets[0]][0],
        confounds=confound_probabilities(study.cohort, outer.fold),
    )
    for experiment in study.experiments(split):
        if experiment.selection == "sparse":
            columns = selections[experiment.features]
        else:
            columns = [columns_of(study.features, experiment.features)] * len(folds)
        model, tuned = fit_classifier(study, experiment, folds, columns)
        test_x = outer.test[:, columns[0]]
        probabilities = class_probabilities(model, test_x, classes)
        result.probabilities[experiment] = probabilities
        if tuned:
            result.tuned[experiment] = tuned

        if experiment in study.models:
            for without, available in _missing_input_cases([study.features[k] for k in columns[0]]).items():
                # A standard score of zero is the training mean, which is what a missing value gets.
                variant = experiment._replace(without=without)
                result.probabilities[variant] = class_probabilities(model, test_x * available, classes)

        if _is_main_experiment(study, experiment):
            if isinstance(model, DNNClassifier):
                result.loss_curve = model.loss_curve_
            is_compared = experiment.classifier in study.settings.classifiers
            if study.settings.lime_per_fold and is_compared and is_cross_validation(split):
                result.lime[experiment.classifier] = explain_fold(study, model, outer, columns[0], probabilities)
    return result


def fit_classifier(
    study: Study, experiment: Experiment, folds: list[ScaledFold], columns: list[Array]
) -> FittedClassifier:
    """Train an experiment's classifier on the outer fold, using the inner ones for calibration or search.

    `folds` has the outer fold first, and `columns` has the features to use in each fold.
    """
    settings = study.settings
    name = experiment.classifier
    x = folds[0].train[:, columns[0]]
    labels = study.cohort.labels[folds[0].fold.train]
    model = build_classifier(name, settings)
    if isinstance(model, EnsembleClassifier):
        model.set_params(priors=_priors(study, labels))
        return FittedClassifier(model.fit(x, labels, _inner_folds(study, folds, columns)), {})

    tuned = {}
    if settings.search_steps and name in SEARCH_SPACES and len(folds) > 1:
        tuned = search_hyperparameters(name, settings, _inner_folds(study, folds, columns))
    return FittedClassifier(model.set_params(**tuned).fit(x, labels), tuned)


def _priors(study: Study, labels: Array) -> str | list[float]:
    """The ensemble's `priors`: a name, or a number for each class among the training labels."""
    priors = study.settings.priors
    if isinstance(priors, str):
        return priors
    return [priors[study.cohort.classes[k]] for k in np.unique(labels)]


def _inner_folds(study: Study, folds: list[ScaledFold], columns: list[Array]) -> list[InnerFold]:
    labels = study.cohort.labels
    inner = []
    for scaled, kept in zip(folds[1:], columns[1:], strict=False):
        rows = scaled.fold
        inner.append(InnerFold(scaled.train[:, kept], labels[rows.train], scaled.test[:, kept], labels[rows.test]))
    return inner


def _missing_input_cases(features: Sequence[Feature]) -> dict[str, Array]:
    """For each of `csf`, `flair` and `csf+flair` that a patient could lack, a mask of the features that remain."""
    optional = {name: mask for name, mask in optional_columns(features).items() if mask.any()}
    cases = {}
    for count in range(1, len(optional) + 1):
        for names in combinations(optional, count):
            cases["+".join(names)] = ~np.any([optional[name] for name in names], axis=0)
    return cases


def _is_main_experiment(study: Study, experiment: Experiment) -> bool:
    """Whether this is the one experiment of its classifier whose loss curve and LIME weights are kept."""
    if experiment.features != study.feature_sets[0]:
        return False
    return experiment == MODEL or experiment.selection == study.settings.selection[0]
