"""LIME on a model whose workings are known."""

import numpy as np

from neuroddx.core.network import softmax
from neuroddx.evaluation.audits import lime


def test_lime_finds_the_feature_that_the_model_uses():
    rng = np.random.default_rng(0)
    train = rng.normal(size=(300, 20))
    row = np.full((1, 20), 2.0)
    (weights,) = lime.explain(lambda x: softmax(x[:, [7]] * [-2, 2]), train, row, np.array([1]), 0)
    assert weights[7] > 0.5 and np.abs(np.delete(weights, 7)).max() < 0.1
