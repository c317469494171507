"""Grading's solver against scikit-learn's."""

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet

from neuroddx.features.elastic_net import elastic_net


@pytest.mark.parametrize(("share", "l2"), [(0.2, 0.3), (0.01, 0.05)])
def test_grading_equals_scikit_learns_elastic_net(share, l2):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(205, 30)) @ rng.normal(size=(30, 400)) + 6 * rng.normal(size=(205, 400))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    train = vectors[:200]
    rows = vectors[200:]
    ours = elastic_net(train @ train.T, rows @ train.T, np.zeros((5, 200), bool), share, l2)
    for row, weights in zip(rows, ours, strict=True):
        l1 = share * (train @ row).max()
        reference = ElasticNet((l1 + l2) / 400, l1_ratio=l1 / (l1 + l2), positive=True, fit_intercept=False, tol=1e-10)
        assert weights.any() and np.abs(reference.fit(train.T, row).coef_ - weights).max() < 1e-4
