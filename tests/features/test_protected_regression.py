"""The correction of Gram matrices against the same regression on voxels."""

import numpy as np
import pytest

from neuroddx.features.grading import NOISE_INFLATION
from neuroddx.features.protected_regression import ProtectedRegression
from neuroddx.features.scanner_regression import correct_gram


@pytest.mark.parametrize("disease", [0, 0.5, 1000])
def test_scanner_regression_on_gram_matrices_equals_the_voxelwise_one(disease):
    rng = np.random.default_rng(0)
    ill = rng.integers(2, size=40)
    train = np.arange(30)
    scanner = np.where(rng.random(40) < 0.5, ill, rng.integers(2, size=40))
    vectors = np.column_stack([scanner, disease * ill, np.eye(40)]) @ rng.normal(size=(42, 300))
    terms = np.column_stack([scanner, np.ones(40), ill])[train]
    design = 1.0 * scanner[:, None]
    fitted, squares, *_ = np.linalg.lstsq(terms, vectors[train], rcond=None)
    by_chance = squares.sum() / 27 * np.linalg.inv(terms.T @ terms)[2, 2]
    shrinkage = max(1 - NOISE_INFLATION * by_chance / np.square(fitted[2]).sum(), 0)
    without_disease = vectors[train] - shrinkage * terms[:, 2:] * fitted[2]
    corrected = vectors - design * np.linalg.lstsq(terms[:, :2], without_disease, rcond=None)[0][0]
    gram = vectors @ vectors.T
    operator = ProtectedRegression(design[train], terms[:, 1:], train, train, 40).operator_for_gram(
        gram, NOISE_INFLATION
    )
    assert np.allclose(correct_gram(gram, design, operator), corrected @ corrected.T, atol=1e-4)
