"""The ensemble's pool and its priors."""

import numpy as np
import pytest

from neuroddx.core.network import softmax
from neuroddx.estimators import EnsembleClassifier
from neuroddx.estimators.algorithms.pooling import fit_pool


def test_the_pool_undoes_a_parts_bias_and_underconfidence():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [4000, 1500, 500])
    true = rng.normal(size=(6000, 3)) + np.eye(3)[labels]  # the log odds under equal priors
    log_probabilities = np.stack([true * [0.5, 0.5, 0.3] + [1, 0, -2], rng.normal(size=true.shape)], axis=-1)
    weights, offset = fit_pool(log_probabilities, labels)
    assert np.abs(softmax((log_probabilities * weights).sum(axis=-1) + offset) - softmax(true)).mean() < 0.02


def test_priors_move_the_odds_by_their_ratio():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], [80, 20])
    x = rng.normal(size=(100, 4)) + labels[:, None] * 0.5
    equal, observed, local = (
        EnsembleClassifier(priors=priors, random_state=0).fit(x, labels).predict_proba(x)
        for priors in ("equal", "observed", [1, 3])
    )
    odds = equal[:, 1] / equal[:, 0]
    assert observed[:, 1] / observed[:, 0] == pytest.approx(odds / 4)
    assert local[:, 1] / local[:, 0] == pytest.approx(odds * 3)
