"""What every public estimator must do."""

import doctest

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from neuroddx import estimators

QUICK = {
    "BoostingClassifier": {"n_estimators": 30},
    "DNNClassifier": {"max_epochs": 30},
    "EnsembleClassifier": {"cv": 2},
    "ForestClassifier": {"n_estimators": 20},
    "RUSBoostClassifier": {"n_estimators": 20},
}


@parametrize_with_checks([getattr(estimators, name)(**QUICK.get(name, {})) for name in estimators.__all__])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", estimators.__all__)
def test_the_docstrings_example_runs(name):
    example = doctest.DocTestParser().get_doctest(getattr(estimators, name).__doc__, {}, name, None, None)
    result = doctest.DocTestRunner().run(example)
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("name", estimators.__all__)
def test_the_docstring_has_every_parameter(name):
    estimator = getattr(estimators, name)()
    for parameter in estimator.get_params():
        assert f"\n{parameter} : " in estimator.__doc__
