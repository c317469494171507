"""neuroddx's scikit-learn estimators. They expect standardised features with no missing values."""

lazy from neuroddx.estimators.boosting import BoostingClassifier
lazy from neuroddx.estimators.dnn import DNNClassifier
lazy from neuroddx.estimators.ensemble import EnsembleClassifier
lazy from neuroddx.estimators.forest import ForestClassifier
lazy from neuroddx.estimators.linear import LinearClassifier
lazy from neuroddx.estimators.mcknn import McKNNClassifier
lazy from neuroddx.estimators.rusboost import RUSBoostClassifier
lazy from neuroddx.estimators.selector import SparseSelector
lazy from neuroddx.estimators.smote import SMOTEClassifier
lazy from neuroddx.estimators.svm import SVMClassifier

__all__ = [
    "BoostingClassifier",
    "DNNClassifier",
    "EnsembleClassifier",
    "ForestClassifier",
    "LinearClassifier",
    "McKNNClassifier",
    "RUSBoostClassifier",
    "SMOTEClassifier",
    "SVMClassifier",
    "SparseSelector",
]
