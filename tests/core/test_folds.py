"""Folds of people."""

import numpy as np

from neuroddx.core.folds import inner_folds, leave_scanner_out, stratified_folds

# Twenty people in classes of 10, 7 and 3, with one to three scans each, and one person with no diagnosis.
SCANS = np.arange(21) % 3 + 1
PERSON = np.arange(21).repeat(SCANS)
LABELS = np.repeat([0, 1, 2, -1], [10, 7, 3, 1]).repeat(SCANS)


def test_every_labelled_row_is_tested_once_and_no_person_is_on_both_sides():
    folds = stratified_folds(LABELS, PERSON, 4, seed=0)
    labelled = np.flatnonzero(LABELS >= 0).tolist()
    assert sorted(np.concatenate([fold.test for fold in folds])) == labelled
    for fold in folds:
        assert sorted([*fold.train, *fold.test]) == labelled
        assert not set(PERSON[fold.train]) & set(PERSON[fold.test])


def test_each_class_has_its_people_spread_evenly():
    folds = stratified_folds(LABELS, PERSON, 4, seed=0)
    for label in range(3):
        people = [len(set(PERSON[fold.test][LABELS[fold.test] == label])) for fold in folds]
        assert max(people) - min(people) <= 1


def test_folds_depend_on_the_seed_and_not_on_peoples_names():
    def first_test_rows(person, seed):
        return stratified_folds(LABELS, person, 4, seed)[0].test.tolist()

    assert first_test_rows(PERSON, 0) == first_test_rows(100 - PERSON, 0)
    assert first_test_rows(PERSON, 0) != first_test_rows(PERSON, 1)


def test_inner_folds_stay_inside_the_training_rows():
    train = stratified_folds(LABELS, PERSON, 4, seed=0)[0].train
    folds = inner_folds(LABELS, PERSON, train, 3, seed=0)
    assert len(folds) == 3
    for fold in folds:
        assert sorted([*fold.train, *fold.test]) == train.tolist()


def test_an_inner_fold_with_one_class_to_train_on_is_left_out():
    labels = np.array([0, 0, 0, 1])
    rows = np.arange(4)
    assert len(inner_folds(labels, rows, rows, 3, seed=0)) == 2


def test_leaving_a_scanner_out_also_leaves_out_its_peoples_other_scans():
    fold = leave_scanner_out(
        labels=np.array([0, 0, 1, 1, -1]),
        person=np.array([0, 0, 1, 2, 3]),
        on_scanner=np.array([True, False, False, False, True]),
    )
    assert fold.test.tolist() == [0]
    assert fold.train.tolist() == [2, 3]
