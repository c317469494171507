from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

import support
from neuroddx.evaluation.confounds import uncorrectable_scanners
from neuroddx.evaluation.fold_features import regress_scanner, scale_fold
from neuroddx.simulation.vectors import vector_cohort


def test_regression_removes_the_scanner_and_keeps_the_disease():
    simulated, skill = vector_cohort({"SMC": 400, "AD": 400}, (138, 0), voxels=4), {}
    for regression in ("none", "scanner"):
        study = replace(support.study_of(simulated, scanner_regression=regression), regions=())
        scores = scale_fold(study, regress_scanner(study, [study.outer_fold("r1f1")])[0])
        for name, y in (("scanner", study.cohort.scanner == "1 T"), ("class", study.cohort.labels)):
            model = LogisticRegression(C=0.02, class_weight="balanced").fit(scores.train[:, :138], y[scores.fold.train])
            skill[regression, name] = balanced_accuracy_score(y[scores.fold.test], model.predict(scores.test[:, :138]))
    assert skill["none", "scanner"] > 0.9 and skill["scanner", "scanner"] < 0.6
    assert skill["scanner", "class"] > skill["none", "class"] - 0.02 > 0.7


def test_a_scanner_that_is_a_diagnosis_is_audited_and_named():
    simulated = vector_cohort({"SMC": 15, "AD": 15, "FTLD": 15}, (4, 0))
    labels = simulated.cohort.labels
    cohort = replace(simulated.cohort, scanner=np.where(labels == 0, "own", np.where(np.arange(45) % 2, "a", "b")))
    study = support.study_of(simulated, cohort, classifiers=["svm"], leave_scanner_out=True)
    tables = support.cross_validate(study, simulated.gram).tables
    assert tables["confounds"].set_index("predictor").at["scanner", "mean"] > 0.55
    assert set(tables["scanners"]["scanner"]) == {"own", "a", "b", "all left out"}
    (note,) = uncorrectable_scanners(cohort, 3)
    assert "own" in note and "cannot be corrected" in note
