"""Train and test every experiment of one split."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.estimators.base import class_probabilities
from neuroddx.estimators.ensemble import InnerFold
from neuroddx.evaluation import lime
from neuroddx.evaluation.classifiers import TUNED, build, tune
from neuroddx.evaluation.confounds import confound_predictions
from neuroddx.evaluation.experiments import MODEL, Experiment
from neuroddx.evaluation.fold_features import FoldFeatures, ScaledFold, Selections, scale_fold
from neuroddx.evaluation.study import Study
from neuroddx.features.cohort import columns_of, optional_columns


@dataclass
class SplitResult:
    test: Array
    selected: Array
    probabilities: dict[Experiment, Array] = field(default_factory=dict)
    confounds: dict[str, Array] = field(default_factory=dict)
    tuned: dict[Experiment, dict[str, Any]] = field(default_factory=dict)
    loss_curve: Array | None = None
    # For each classifier: summed LIME weights (class, feature), and the rows explained in each class.
    lime: dict[str, tuple[Array, Array]] = field(default_factory=dict)


def _trials(study: Study, views: list[ScaledFold], columns: list[Array]) -> list[InnerFold]:
    labels = study.cohort.labels
    pairs = zip(views[1:], columns[1:], strict=False)
    return [
        InnerFold(v.train[:, kept], labels[v.fold.train], v.test[:, kept], labels[v.fold.test]) for v, kept in pairs
    ]


def fit(
    study: Study, experiment: Experiment, views: list[ScaledFold], columns: list[Array]
) -> tuple[Any, dict[str, Any]]:
    """The trained classifier and what the search chose. `columns` has an entry a fold, outer first."""
    settings, name = study.settings, experiment.classifier
    x, labels = views[0].train[:, columns[0]], study.cohort.labels[views[0].fold.train]
    if name == "ensemble":
        priors: str | list[float]
        if isinstance(settings.priors, str):
            priors = settings.priors
        else:
            priors = [settings.priors[study.cohort.classes[k]] for k in np.unique(labels)]
        ensemble = build(name, settings).set_params(priors=priors)
        return ensemble.fit(x, labels, _trials(study, views, columns)), {}
    trials = _trials(study, views, columns) if settings.search_steps and name in TUNED else []
    chosen = tune(name, settings, trials) if trials else {}
    return build(name, settings).set_params(**chosen).fit(x, labels), chosen


def _explain(study: Study, model: Any, outer: ScaledFold, columns: Array, said: Array) -> tuple[Array, Array]:
    """LIME over correctly classified test rows; under a cap, the classes take turns."""
    truth, classes = study.cohort.labels[outer.fold.test], len(study.cohort.classes)
    right = np.flatnonzero(said.argmax(axis=1) == truth)
    turn = [np.count_nonzero(truth[right[:k]] == truth[row]) for k, row in enumerate(right)]
    right = right[np.argsort(turn, kind="stable")][: study.settings.lime_per_fold]
    weights = lime.explain(
        lambda x: class_probabilities(model, x, classes),
        outer.train[:, columns],
        outer.test[right][:, columns],
        truth[right],
        study.settings.seed,
    )
    total = np.zeros((classes, len(study.features)), np.float32)
    total[:, columns] = np.eye(classes)[truth[right]].T @ weights
    return total, np.bincount(truth[right], minlength=classes)


def evaluate(study: Study, split: str, prepared: list[FoldFeatures], selections: Selections) -> SplitResult | None:
    if not prepared:
        return None
    views, main, classes = (
        [scale_fold(study, one) for one in prepared],
        study.feature_sets[0],
        len(study.cohort.classes),
    )
    outer = views[0]
    outcome = SplitResult(
        outer.fold.test, selections[main][0], confounds=confound_predictions(study.cohort, outer.fold)
    )
    for experiment in study.experiments(split):
        sparse = experiment.selection == "sparse"
        columns = (
            selections[experiment.features]
            if sparse
            else [columns_of(study.features, experiment.features)] * len(views)
        )
        model, chosen = fit(study, experiment, views, columns)
        said = outcome.probabilities[experiment] = class_probabilities(model, outer.test[:, columns[0]], classes)
        if chosen:
            outcome.tuned[experiment] = chosen
        if experiment in study.models:
            optional = {k: v for k, v in optional_columns([study.features[c] for c in columns[0]]).items() if v.any()}
            for names in (*combinations(optional, 1), *combinations(optional, 2)):
                shown = ~np.any([optional[name] for name in names], axis=0)
                outcome.probabilities[experiment._replace(without="+".join(names))] = class_probabilities(
                    model, outer.test[:, columns[0]] * shown, classes
                )
        first = experiment.features == main and (
            experiment == MODEL or experiment.selection == study.settings.selection[0]
        )
        if first and experiment.classifier == "dnn":
            outcome.loss_curve = model.loss_curve_
        if (
            first
            and study.settings.lime_per_fold
            and experiment.classifier in study.settings.classifiers
            and split.startswith("r")
        ):
            outcome.lime[experiment.classifier] = _explain(study, model, outer, columns[0], said)
    return outcome
