"""The audit of scanners that go together with diagnosis."""

from dataclasses import replace

import numpy as np

import support
from neuroddx.evaluation.audits.confounds import uncorrectable_scanners
from neuroddx.simulation.vectors import vector_cohort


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
