"""The random forest against scikit-learn's."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from neuroddx.estimators import ForestClassifier


@pytest.mark.parametrize(
    "limits", [{}, {"max_depth": 2}, {"min_samples_leaf": 15}, {"min_samples_split": 60}, {"max_features": 0.9}]
)
def test_the_forest_agrees_with_scikit_learns(limits):
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 500, p=[0.6, 0.3, 0.1])
    x = rng.normal(size=(500, 12))
    x[:, :3] += 1.5 * np.eye(3)[labels]
    x[:, 2] = x[:, 2].round()  # with ties
    ours, other = (
        model.set_params(random_state=0, **limits).fit(x[:300], labels[:300]).predict_proba(x[300:])
        for model in (ForestClassifier(balanced=False), RandomForestClassifier(500))
    )
    assert np.abs(ours - other).mean() < 0.02  # two of scikit-learn's own forests differ by 0.018
