import numpy as np

from neuroddx.core.adam import Adam


def test_steps_follow_the_published_update():
    gradients = np.random.default_rng(0).normal(size=(5, 20)).astype(np.float32)
    values = np.zeros(20, np.float32)
    adam = Adam([values])
    expected, mean, square = np.zeros((3, 20))
    for step, gradient in enumerate(gradients, 1):
        adam.step([gradient], -0.1)
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.999 * square + 0.001 * gradient**2
        expected -= 0.1 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-7)
    assert np.allclose(values, expected, atol=1e-5)
