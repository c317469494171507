"""From a classifier's name in the settings to an unfitted estimator."""

from pkgutil import resolve_name

from neuroddx.config.classifiers import CLASSIFIERS
from neuroddx.config.settings import EvaluationSettings
from neuroddx.estimators.base import ProbabilisticClassifier


def build_classifier(name: str, settings: EvaluationSettings) -> ProbabilisticClassifier:
    """The estimator that `CLASSIFIERS` names, with the parameters that it takes from the settings."""
    choice = CLASSIFIERS[name]
    parameters = {parameter: getattr(settings, setting) for parameter, setting in choice.parameters.items()}
    return resolve_name(choice.estimator)(**parameters)
