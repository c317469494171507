"""The classifiers by name, and Bayesian search over their settings."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

import numpy as np
lazy import optuna
lazy from optuna.distributions import FloatDistribution as Real
lazy from optuna.distributions import IntDistribution as Whole

from neuroddx.config.classifiers import CLASSIFIERS
from neuroddx.config.settings import EvaluationSettings
from neuroddx.estimators.algorithms.class_weights import class_weights
from neuroddx.estimators.ensemble import InnerFold

SEARCH_TREES = 60


def build(name: str, settings: EvaluationSettings) -> Any:
    choice = CLASSIFIERS[name]
    parameters = {parameter: getattr(settings, setting) for parameter, setting in choice.parameters.items()}
    return resolve_name(choice.estimator)(**parameters)


def _search_space(name: str, features: int) -> dict[str, Any]:

    share = Real(min(0.5 / np.sqrt(features), 0.5), min(4 / np.sqrt(features), 1.0), log=True)
    tree = {"max_features": share, "min_samples_leaf": Whole(1, 20, log=True)}
    spaces: dict[str, dict[str, Any]] = {
        "svm": {"C": Real(0.03, 300, log=True)},
        "rf": {**tree, "max_depth": Whole(2, 20), "min_samples_split": Whole(2, 20, log=True)},
        "gb": {**tree, "max_depth": Whole(1, 6), "learning_rate": Real(0.02, 0.4, log=True)},
    }
    return spaces[name]


TUNED = ("svm", "rf", "gb")


def _sketch(name: str, model: Any) -> Any:
    """A cheaper model that ranks settings alike: a smaller forest, or half the boosting rounds at twice the rate."""
    if name == "rf":
        model.set_params(n_estimators=min(SEARCH_TREES, model.n_estimators))
    if name == "gb":
        model.set_params(n_estimators=model.n_estimators // 2, learning_rate=2 * model.learning_rate)
    return model


def tune(name: str, settings: EvaluationSettings, trials: Sequence[InnerFold]) -> dict[str, Any]:
    """The settings with the best accuracy over the inner folds, balanced if the protocol balances classes."""

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    steps, space = settings.search_steps, _search_space(name, trials[0].x.shape[1])
    sampler = optuna.samplers.TPESampler(n_startup_trials=min(10, (steps + 1) // 2), seed=settings.seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    truth = np.concatenate([trial.held_labels for trial in trials])
    weight = class_weights(truth) if settings.balance_classes else None
    for _ in range(steps):
        asked = study.ask(space)
        model = _sketch(name, build(name, settings).set_params(**asked.params))
        said = np.concatenate([model.fit(trial.x, trial.labels).predict(trial.held_x) for trial in trials])
        study.tell(asked, float(np.average(said == truth, weights=weight)))
    return study.best_params
