"""Train and test every experiment of one split."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from neuroddx.geometry import Array
from neuroddx.learning import lime
from neuroddx.learning.classifiers import TUNED, build, tune
from neuroddx.learning.cohort import columns_of, optional_columns
from neuroddx.learning.confounds import confound_predictions
from neuroddx.learning.estimators.base import all_classes
from neuroddx.learning.estimators.ensemble import EnsembleClassifier, Trial
from neuroddx.learning.experiments import MODEL, Experiment
from neuroddx.learning.study import Prepared, Selections, Study, View, view


@dataclass
class Outcome:
    test: Array
    selected: Array
    probabilities: dict[Experiment, Array] = field(default_factory=dict)
    confounds: dict[str, Array] = field(default_factory=dict)
    tuned: dict[Experiment, dict[str, Any]] = field(default_factory=dict)
    loss_curve: Array | None = None
    # For each classifier: summed LIME weights (class, feature), and the rows explained in each class.
    lime: dict[str, tuple[Array, Array]] = field(default_factory=dict)


def _trials(study: Study, views: list[View], columns: list[Array]) -> list[Trial]:
    labels = study.cohort.labels
    pairs = zip(views[1:], columns[1:], strict=False)
    return [Trial(v.train[:, kept], labels[v.fold.train], v.test[:, kept], labels[v.fold.test]) for v, kept in pairs]


def fit(study: Study, experiment: Experiment, views: list[View], columns: list[Array]) -> tuple[Any, dict[str, Any]]:
    """The trained classifier and what the search chose. `columns` has an entry a fold, outer first."""
    settings, name = study.settings, experiment.classifier
    x, labels = views[0].train[:, columns[0]], study.cohort.labels[views[0].fold.train]
    if name == "ensemble":
        priors = settings["priors"]
        if not isinstance(priors, str):
            priors = [priors[study.cohort.classes[k]] for k in np.unique(labels)]
        ensemble = EnsembleClassifier(
            priors=priors, strength=settings["selection_strength"], random_state=settings["seed"]
        )
        return ensemble.fit(x, labels, _trials(study, views, columns)), {}
    trials = _trials(study, views, columns) if settings["search_steps"] and name in TUNED else []
    chosen = tune(name, settings, trials) if trials else {}
    return build(name, settings).set_params(**chosen).fit(x, labels), chosen


def _explain(study: Study, model: Any, outer: View, columns: Array, said: Array) -> tuple[Array, Array]:
    """LIME over correctly classified test rows; under a cap, the classes take turns."""
    truth, classes = study.cohort.labels[outer.fold.test], len(study.cohort.classes)
    right = np.flatnonzero(said.argmax(axis=1) == truth)
    turn = [np.count_nonzero(truth[right[:k]] == truth[row]) for k, row in enumerate(right)]
    right = right[np.argsort(turn, kind="stable")][: study.settings["lime_per_fold"]]
    weights = lime.explain(
        lambda x: all_classes(model, x, classes),
        outer.train[:, columns],
        outer.test[right][:, columns],
        truth[right],
        study.settings["seed"],
    )
    total = np.zeros((classes, len(study.features)), np.float32)
    total[:, columns] = np.eye(classes)[truth[right]].T @ weights
    return total, np.bincount(truth[right], minlength=classes)


def evaluate(study: Study, split: str, prepared: list[Prepared], selections: Selections) -> Outcome | None:
    if not prepared:
        return None
    views, main, classes = [view(study, one) for one in prepared], study.feature_sets[0], len(study.cohort.classes)
    outer = views[0]
    outcome = Outcome(outer.fold.test, selections[main][0], confounds=confound_predictions(study.cohort, outer.fold))
    for experiment in study.experiments(split):
        sparse = experiment.selection == "sparse"
        columns = (
            selections[experiment.features]
            if sparse
            else [columns_of(study.features, experiment.features)] * len(views)
        )
        model, chosen = fit(study, experiment, views, columns)
        said = outcome.probabilities[experiment] = all_classes(model, outer.test[:, columns[0]], classes)
        if chosen:
            outcome.tuned[experiment] = chosen
        if experiment in study.models:
            optional = {k: v for k, v in optional_columns([study.features[c] for c in columns[0]]).items() if v.any()}
            for names in (*combinations(optional, 1), *combinations(optional, 2)):
                shown = ~np.any([optional[name] for name in names], axis=0)
                outcome.probabilities[experiment._replace(without="+".join(names))] = all_classes(
                    model, outer.test[:, columns[0]] * shown, classes
                )
        first = experiment.features == main and (
            experiment == MODEL or experiment.selection == study.settings["selection"][0]
        )
        if first and experiment.classifier == "dnn":
            outcome.loss_curve = model.loss_curve_
        if (
            first
            and study.settings["lime_per_fold"]
            and experiment.classifier in study.settings["classifiers"]
            and split.startswith("r")
        ):
            outcome.lime[experiment.classifier] = _explain(study, model, outer, columns[0], said)
    return outcome
