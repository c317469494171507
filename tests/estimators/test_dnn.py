"""The network's gradients against finite differences."""

import numpy as np
import pytest

from neuroddx.core.network import initial_layers, loss_and_gradients


def test_the_network_passes_a_gradient_check():
    rng = np.random.default_rng(0)
    layers = [layer + rng.normal(0, 0.1, layer.shape) for layer in initial_layers([5, 7, 6, 3], rng)]
    batch = rng.normal(size=(9, 5)), rng.integers(3, size=9), rng.random(9)
    dropout_factors = [2.0 * (rng.random((9, n)) > 0.45) for n in (7, 6)]
    for layer, gradient in zip(layers, loss_and_gradients(layers, *batch, dropout_factors)[1], strict=True):
        for index in np.ndindex(layer.shape):
            losses = []
            for step in (1e-6, -2e-6, 1e-6):
                layer[index] += step
                losses.append(loss_and_gradients(layers, *batch, dropout_factors)[0])
            assert (losses[0] - losses[1]) / 2e-6 == pytest.approx(gradient[index], abs=1e-6)
