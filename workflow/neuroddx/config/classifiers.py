"""The classifiers that `evaluation.classifiers` can name. Planning reads this, so it imports none of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ClassifierChoice:
    """The costs are CPU seconds measured on 500 simulated people with 955 features, for a run's estimate of itself."""

    title: str
    estimator: str  # `module:Class` of a scikit-learn classifier with `predict_proba`
    fit_seconds: float
    search_fit_seconds: float = 0.0  # of one fit during Bayesian search
    # Each of the estimator's parameters that an evaluation setting gives, and that setting's name.
    parameters: Mapping[str, str] = field(default_factory=dict)


CLASSIFIERS = {
    "ensemble": ClassifierChoice(
        "Ensemble",
        "neuroddx.estimators:EnsembleClassifier",
        fit_seconds=1.6,
        parameters={"strength": "selection_strength", "random_state": "seed"},
    ),
    "rusboost": ClassifierChoice(
        "RUSBoost",
        "neuroddx.estimators:RUSBoostClassifier",
        fit_seconds=1.0,
        parameters={"n_estimators": "rusboost_rounds", "max_depth": "rusboost_depth", "random_state": "seed"},
    ),
    "svm": ClassifierChoice(
        "SVM",
        "neuroddx.estimators:SVMClassifier",
        fit_seconds=0.05,
        search_fit_seconds=0.03,
        parameters={"kernel": "svm_kernel", "balanced": "balance_classes"},
    ),
    "rf": ClassifierChoice(
        "Random forest",
        "neuroddx.estimators:ForestClassifier",
        fit_seconds=0.5,
        search_fit_seconds=0.04,
        parameters={"n_estimators": "forest_trees", "balanced": "balance_classes", "random_state": "seed"},
    ),
    "gb": ClassifierChoice(
        "Gradient boosting",
        "neuroddx.estimators:BoostingClassifier",
        fit_seconds=0.6,
        search_fit_seconds=0.25,
        parameters={"balanced": "balance_classes", "random_state": "seed"},
    ),
    "dnn": ClassifierChoice(
        "DNN",
        "neuroddx.estimators:DNNClassifier",
        fit_seconds=0.6,
        parameters={"balanced": "balance_classes", "random_state": "seed"},
    ),
    "smote": ClassifierChoice(
        "SMOTE", "neuroddx.estimators:SMOTEClassifier", fit_seconds=0.1, parameters={"random_state": "seed"}
    ),
    "mcknn": ClassifierChoice("mckNN", "neuroddx.estimators:McKNNClassifier", fit_seconds=0.02),
}
