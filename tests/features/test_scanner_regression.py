"""Scanner regression on simulated volumes."""

from dataclasses import replace

from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

import support
from neuroddx.evaluation.fold_features import regress_scanner, scale_fold
from neuroddx.simulation.vectors import vector_cohort


def test_regression_removes_the_scanner_and_keeps_the_disease():
    simulated = vector_cohort({"SMC": 400, "AD": 400}, (138, 0), voxels=4)
    accuracy = {}
    for regression in ("none", "scanner"):
        study = replace(support.study_of(simulated, scanner_regression=regression), regions=())
        scores = scale_fold(study, regress_scanner(study, [study.outer_fold("r1f1")])[0])
        for name, y in (("scanner", study.cohort.scanner == "1 T"), ("class", study.cohort.labels)):
            model = LogisticRegression(C=0.02, class_weight="balanced").fit(scores.train[:, :138], y[scores.fold.train])
            accuracy[regression, name] = balanced_accuracy_score(
                y[scores.fold.test], model.predict(scores.test[:, :138])
            )
    assert accuracy["none", "scanner"] > 0.9 and accuracy["scanner", "scanner"] < 0.6
    assert accuracy["scanner", "class"] > accuracy["none", "class"] - 0.02 > 0.7
