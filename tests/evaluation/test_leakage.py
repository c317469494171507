"""On simulated region vectors, with grading, scanner regression, selection and search all on."""

from dataclasses import replace

import numpy as np
import pytest

import support
from neuroddx.core.folds import Fold, stratified_folds
from neuroddx.evaluation.fold_features import grade, regress_scanner, scale_fold
from neuroddx.evaluation.results import run_split
from neuroddx.features.grading import grading_weigher
from neuroddx.features.scanner_regression import fit_nuisance
from neuroddx.simulation.vectors import vector_cohort

ALL_CLASSIFIERS = ["ensemble", "rusboost", "svm", "rf", "gb", "dnn", "smote", "mcknn"]
COUNTS = {"SMC": 60, "AD": 60, "FTLD": 60}


def balanced_accuracies(study, grams):
    return support.cross_validate(study, grams).tables["metrics"].query("metric == 'balanced_accuracy'")["mean"]


def scanned_twice(simulated, rng):
    rows = np.arange(len(simulated.cohort)).repeat(2)
    vectors = []
    for region in simulated.vectors:
        noisy = region[rows] + rng.normal(0, 3, region[rows].shape)
        vectors.append(noisy.clip(1, 255).astype(np.uint8))
    return replace(simulated, cohort=simulated.cohort.take(rows), vectors=vectors)


def test_true_labels_are_learned():
    simulated = vector_cohort(COUNTS, (30, 0), effect=2)
    assert balanced_accuracies(support.study_of(simulated, classifiers=ALL_CLASSIFIERS), simulated.gram).min() > 0.55


def shuffled(seed, hard):
    """In the hard case the scanner, which marks the scans, also gives away most of the shuffled labels."""
    rng = np.random.default_rng(seed)
    simulated = vector_cohort(COUNTS, (30, 0), effect=2, seed=seed)
    labels = rng.permutation(simulated.cohort.labels)
    if hard:
        labels = np.where(
            rng.random(len(labels)) < 0.7, np.unique(simulated.cohort.scanner, return_inverse=True)[1], labels
        )
    simulated = replace(simulated, cohort=replace(simulated.cohort, labels=labels))
    return scanned_twice(simulated, rng) if hard else simulated


@pytest.mark.parametrize("hard", [False, True], ids=["plain", "repeat scans and scanner tied to diagnosis"])
def test_shuffled_labels_score_chance(hard):
    by_seed = []
    for seed in range(4):
        simulated = shuffled(seed, hard)
        study = support.study_of(simulated, classifiers=ALL_CLASSIFIERS, folds=3)
        by_seed.append(balanced_accuracies(study, simulated.gram))
    scores = np.mean(by_seed, axis=0)
    assert len(scores) == 15 and abs(scores.mean() - 1 / 3) < 0.05 and scores.max() < 0.41, scores


def test_a_real_disease_survives_a_tied_scanner():
    """A scanner with no effect gives away 80 % of the diagnoses, and correcting for it must cost little.

    It costs something, because the disease effect is shrunk before it is protected. Full protection would cost
    nothing here, but scores 0.74 on the shuffled labels above. The cost varies between cohorts with an SD of 0.04,
    so the limit is on the mean of eight, which is 0.055.
    """
    corrected = []
    uncorrected = []
    for seed in range(8):
        simulated = vector_cohort(COUNTS, (30, 0), effect=2, seed=seed)
        rng = np.random.default_rng(seed)
        tied = np.where(rng.random(180) < 0.7, simulated.cohort.labels, rng.integers(3, size=180)).astype(str)
        cohort = replace(simulated.cohort, scanner=tied)
        for scores, regression in ((corrected, "scanner"), (uncorrected, "none")):
            study = support.study_of(simulated, cohort, classifiers=["svm"], folds=3, scanner_regression=regression)
            scores.append(balanced_accuracies(study, simulated.gram).mean())
    assert np.mean(uncorrected) - np.mean(corrected) < 0.06
    assert np.mean(corrected) > 0.69
    assert np.mean(uncorrected) > 0.72


def test_test_labels_change_no_prediction():
    simulated = vector_cohort({"SMC": 20, "AD": 20, "FTLD": 14}, (8, 4))
    study = support.study_of(simulated, classifiers=ALL_CLASSIFIERS, search_steps=2)
    fold = study.outer_fold("r1f1")
    labels = study.cohort.labels.copy()
    labels[fold.test] = (labels[fold.test] + 1) % 3
    changed = replace(study, cohort=replace(study.cohort, labels=labels))
    first, second = (run_split(s, "r1f1", simulated.gram, fold).probabilities for s in (study, changed))
    assert len(first) == 15 and all(np.array_equal(first[key], second[key]) for key in first)


def test_one_test_subject_does_not_affect_another():
    simulated = vector_cohort({"SMC": 20, "AD": 20}, (8, 0))
    study = support.study_of(simulated, classifiers=["ensemble", "svm"])
    fold = study.outer_fold("r1f1")
    together, alone = (run_split(study, "r1f1", simulated.gram, f) for f in (fold, Fold(fold.train, fold.test[:1])))
    for key, probabilities in alone.probabilities.items():
        assert probabilities[0] == pytest.approx(together.probabilities[key][0], abs=1e-4)


def test_inner_folds_are_graded_without_their_held_out_labels():
    simulated = vector_cohort({"SMC": 20, "AD": 20}, (4, 0))
    study = support.study_of(simulated, classifiers=["ensemble"])
    inner = study.with_inner(study.outer_fold("r1f1"), "r1f1")[1]
    labels = study.cohort.labels.copy()
    labels[inner.test] = 1 - labels[inner.test]
    changed = replace(study, cohort=replace(study.cohort, labels=labels))
    first, second = (scale_fold(s, grade(s, simulated.gram, regress_scanner(s, [inner]))[0]) for s in (study, changed))
    assert np.array_equal(first.train, second.train) and np.array_equal(first.test, second.test)


def test_a_persons_scans_share_a_fold_and_never_grade_each_other():
    simulated = scanned_twice(vector_cohort({"SMC": 10, "AD": 10}, (1, 0)), np.random.default_rng(0))
    cohort = simulated.cohort
    rows = np.arange(40)
    for fold in stratified_folds(cohort.labels, cohort.person, 5, 0):
        assert len(fold.test) == 8 and not set(cohort.person[fold.train]) & set(cohort.person[fold.test])
    grader = support.study_of(simulated).grader
    weights = grading_weigher(cohort, rows, rows, fit_nuisance(cohort, correct_scanners=False), grader)(
        simulated.gram(0)
    )
    assert np.allclose(weights.sum(axis=1), 1) and not weights[cohort.person[:, None] == cohort.person].any()
