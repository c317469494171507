import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from neuroddx import estimators

QUICK = {"RUSBoostClassifier": {"n_estimators": 20}, "BoostingClassifier": {"n_estimators": 30}}
QUICK |= {"DNNClassifier": {"max_epochs": 30}, "EnsembleClassifier": {"cv": 2}}
QUICK |= {"ForestClassifier": {"n_estimators": 20}}


@parametrize_with_checks([getattr(estimators, name)(**QUICK.get(name, {})) for name in estimators.__all__])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_priors_move_the_odds_by_their_ratio():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [80, 20])
    x = rng.normal(size=(100, 4)) + labels[:, None] * 0.5
    equal, observed, local = (
        estimators.EnsembleClassifier(priors=priors, random_state=0).fit(x, labels).predict_proba(x)
        for priors in ("equal", "observed", [1, 3])
    )
    odds = equal[:, 1] / equal[:, 0]
    assert observed[:, 1] / observed[:, 0] == pytest.approx(odds / 4)
    assert local[:, 1] / local[:, 0] == pytest.approx(odds * 3)


@pytest.mark.parametrize(("name", "least"), [("glass", 0.7), ("ecoli", 0.8)])
def test_rusboost_on_unbalanced_tables(data, name, least):
    table = pd.read_csv(data / "tables" / f"{name}.csv").rename(columns=str.lower)
    table = table[table.groupby("class")["class"].transform("size") >= 9]
    model, folds = estimators.RUSBoostClassifier(random_state=0), StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_val_score(model, table.drop(columns="class"), table["class"], cv=folds, scoring="balanced_accuracy")
    assert scores.mean() > least


def test_rusboost_is_the_same_when_just_compiled_and_when_cached(tmp_path):
    script = """
import numpy as np
from neuroddx.estimators import RUSBoostClassifier
x, y = np.random.default_rng(0).normal(size=(20, 30)), np.repeat(range(5), [7, 4, 4, 3, 2])
print(RUSBoostClassifier(random_state=0).fit(x, y).predict_proba(-x).tolist())
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=environment) for _ in range(2))
    assert first == second
