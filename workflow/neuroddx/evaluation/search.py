"""Bayesian search for hyperparameters on inner folds, as in Lampe 2022, with Optuna's TPE.

Search is optional: a classifier with no entry in `SEARCH_SPACES` keeps its defaults. The ranges were chosen by hand.
"""

from collections.abc import Callable, Sequence

import numpy as np
lazy import optuna
lazy from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

from neuroddx.config.settings import EvaluationSettings
from neuroddx.estimators.algorithms.class_weights import class_weights
from neuroddx.estimators.base import ProbabilisticClassifier
from neuroddx.estimators.boosting import BoostingClassifier
from neuroddx.estimators.ensemble import InnerFold
from neuroddx.estimators.forest import ForestClassifier
from neuroddx.evaluation.classifiers import build_classifier

SEARCH_TREES = 60  # in a forest, while searching; chosen by hand
MAX_RANDOM_STEPS = 10  # Optuna's default; the first half of the steps are random, up to this many

type Hyperparameters = dict[str, float]
type SearchSpace = dict[str, BaseDistribution]


def _svm_space(features: int) -> SearchSpace:
    return {"C": FloatDistribution(0.03, 300, log=True)}


def _tree_space(features: int) -> SearchSpace:
    # From half to four times sqrt(features), as shares of all the features.
    least_share = min(0.5 / np.sqrt(features), 0.5)
    greatest_share = min(4 / np.sqrt(features), 1.0)
    return {
        "max_features": FloatDistribution(least_share, greatest_share, log=True),
        "min_samples_leaf": IntDistribution(1, 20, log=True),
    }


def _forest_space(features: int) -> SearchSpace:
    return {
        **_tree_space(features),
        "max_depth": IntDistribution(2, 20),
        "min_samples_split": IntDistribution(2, 20, log=True),
    }


def _boosting_space(features: int) -> SearchSpace:
    return {
        **_tree_space(features),
        "max_depth": IntDistribution(1, 6),
        "learning_rate": FloatDistribution(0.02, 0.4, log=True),
    }


# For a classifier's name, a function from the number of features to its search space.
SEARCH_SPACES: dict[str, Callable[[int], SearchSpace]] = {"svm": _svm_space, "rf": _forest_space, "gb": _boosting_space}


def search_hyperparameters(name: str, settings: EvaluationSettings, folds: Sequence[InnerFold]) -> Hyperparameters:
    """Those with the best accuracy on the inner folds' held-out rows; balanced accuracy if classes are balanced."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = SEARCH_SPACES[name](folds[0].x.shape[1])
    random_steps = min(MAX_RANDOM_STEPS, (settings.search_steps + 1) // 2)
    sampler = optuna.samplers.TPESampler(n_startup_trials=random_steps, seed=settings.seed)
    search = optuna.create_study(direction="maximize", sampler=sampler)
    labels = np.concatenate([fold.held_labels for fold in folds])
    weights = class_weights(labels) if settings.balance_classes else None
    for _ in range(settings.search_steps):
        trial = search.ask(space)
        model = build_classifier(name, settings).set_params(**trial.params)
        _make_cheaper(model)
        predicted = np.concatenate([model.fit(fold.x, fold.labels).predict(fold.held_x) for fold in folds])
        search.tell(trial, float(np.average(predicted == labels, weights=weights)))
    return search.best_params


def _make_cheaper(model: ProbabilisticClassifier) -> None:
    """A smaller forest, or half the boosting rounds at twice the rate, ranks hyperparameters much the same."""
    if isinstance(model, ForestClassifier):
        model.set_params(n_estimators=min(SEARCH_TREES, model.n_estimators))
    elif isinstance(model, BoostingClassifier):
        model.set_params(n_estimators=model.n_estimators // 2, learning_rate=2 * model.learning_rate)
