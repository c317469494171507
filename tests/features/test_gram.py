"""Gram matrices against NumPy's covariance."""

import numpy as np

from neuroddx.features.gram import inner_products


def test_inner_products_equal_numpys():
    rng = np.random.default_rng(0)
    vectors = rng.integers(256, size=(5, 10_000)).astype(np.uint8)
    assert np.allclose(inner_products(vectors), np.cov(vectors) * 9_999, rtol=1e-4, atol=50)
