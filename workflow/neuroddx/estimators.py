"""neuroddx's scikit-learn estimators. They expect standardised features with no missing values."""

from neuroddx.learning.estimators.boosting import BoostingClassifier
from neuroddx.learning.estimators.dnn import DNNClassifier
from neuroddx.learning.estimators.ensemble import EnsembleClassifier
from neuroddx.learning.estimators.forest import ForestClassifier
from neuroddx.learning.estimators.linear import LinearClassifier
from neuroddx.learning.estimators.mcknn import McKNNClassifier
from neuroddx.learning.estimators.rusboost import RUSBoostClassifier
from neuroddx.learning.estimators.selector import SparseSelector
from neuroddx.learning.estimators.smote import SMOTEClassifier
from neuroddx.learning.estimators.svm import SVMClassifier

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
