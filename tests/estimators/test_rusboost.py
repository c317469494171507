"""RUSBoost against a worked example and scikit-learn's trees, and on real tables."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from neuroddx.estimators import RUSBoostClassifier
from neuroddx.estimators.rusboost import boost


def test_boosting_weights_follow_a_worked_example():
    """The pseudo-loss is (0.4 + 0.6 + 1.2 + 0.6) / 4 / 2 = 0.35, so alpha is 7 / 13."""
    mislabel_weights = np.array([[0, 1, 1], [1, 0, 1]]) / 4
    probabilities = np.array([[0.7, 0.1, 0.3], [0.6, 0.4, 0.0]])
    updated = mislabel_weights.copy()
    vote = boost(updated, probabilities, np.array([0, 1]))
    expected = (mislabel_weights > 0) * (7 / 13) ** np.array([[0, 0.8, 0.7], [0.4, 0, 0.7]])
    assert vote == pytest.approx(np.log(13 / 7)) and updated == pytest.approx(expected / expected.sum())


def test_a_tree_equals_scikit_learns():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], 200)
    x = rng.normal(size=(600, 6)).astype(np.float32)
    x[:, :3] += np.eye(3)[labels]
    ours = RUSBoostClassifier(n_estimators=1, max_depth=3).fit(x, labels).predict_proba(x)
    assert np.allclose(ours, DecisionTreeClassifier(max_depth=3).fit(x, labels).predict_proba(x), atol=1e-5)


@pytest.mark.parametrize(("name", "least"), [("glass", 0.7), ("ecoli", 0.8)])
def test_rusboost_on_unbalanced_tables(data, name, least):
    table = pd.read_csv(data / "tables" / f"{name}.csv").rename(columns=str.lower)
    table = table[table.groupby("class")["class"].transform("size") >= 9]
    model = RUSBoostClassifier(random_state=0)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_val_score(model, table.drop(columns="class"), table["class"], cv=folds, scoring="balanced_accuracy")
    assert scores.mean() > least


def test_rusboost_is_the_same_when_just_compiled_and_when_cached(tmp_path):
    script = """
import numpy as np
from neuroddx.estimators import RUSBoostClassifier
x = np.random.default_rng(0).normal(size=(20, 30))
y = np.repeat(range(5), [7, 4, 4, 3, 2])
print(RUSBoostClassifier(random_state=0).fit(x, y).predict_proba(-x).tolist())
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=environment) for _ in range(2))
    assert first == second
