"""The Adam optimiser (Kingma and Ba 2015), for registration and for networks."""

from collections.abc import Sequence

import numpy as np

from neuroddx.core.compiled import kernel
from neuroddx.core.geometry import Array


@kernel
def _step(values: Array, gradient: Array, mean: Array, square: Array, settings: Array) -> None:
    """Update the running `mean` and mean `square` of the gradient, and then `values`. All are flat float32."""
    mean_rate, square_rate, gain, unbias, epsilon = settings[0], settings[1], settings[2], settings[3], settings[4]
    tiny = np.float32(1e-15)  # holds idle moments above the denormal numbers, which are slow
    for k in range(values.size):
        mean[k] += mean_rate * (gradient[k] + tiny - mean[k])
        square[k] += square_rate * (gradient[k] * gradient[k] + tiny * tiny - square[k])
        values[k] += gain * mean[k] / (np.sqrt(square[k] * unbias) + epsilon)


class Adam:
    """Updates contiguous float32 arrays in place. `epsilon` and `betas` are the paper's."""

    def __init__(
        self, values: Sequence[Array], epsilon: float = 1e-7, betas: tuple[float, float] = (0.9, 0.999)
    ) -> None:
        self.values = [array.reshape(-1) for array in values]
        self.moments = [np.zeros((2, array.size), np.float32) for array in values]
        self.epsilon = epsilon
        self.betas = betas
        self.steps = 0

    def step(self, gradients: Sequence[Array], rate: float) -> None:
        """Take one step. A positive rate climbs the gradient, so give a negative one to minimise a loss."""
        self.steps += 1
        beta1, beta2 = self.betas
        gain = rate / (1 - beta1**self.steps)
        unbias = 1 / (1 - beta2**self.steps)
        settings = np.array([1 - beta1, 1 - beta2, gain, unbias, self.epsilon], np.float32)
        for values, gradient, moments in zip(self.values, gradients, self.moments, strict=True):
            _step(values, gradient.reshape(-1), moments[0], moments[1], settings)
