"""Adam (Kingma and Ba 2015), for registration and for networks."""

from collections.abc import Sequence

import numpy as np

from neuroddx.core.compiled import kernel
from neuroddx.core.geometry import Array


@kernel
def _step(values: Array, gradient: Array, mean: Array, square: Array, settings: Array) -> None:
    fresh, fresh_square, gain, unbias, floor = settings[0], settings[1], settings[2], settings[3], settings[4]
    tiny = np.float32(1e-15)  # holds idle moments above the denormal numbers, which are slow
    for k in range(values.size):
        mean[k] += fresh * (gradient[k] + tiny - mean[k])
        square[k] += fresh_square * (gradient[k] * gradient[k] + tiny * tiny - square[k])
        values[k] += gain * mean[k] / (np.sqrt(square[k] * unbias) + floor)


class Adam:
    """Updates contiguous float32 arrays in place: along the gradient, or against it if the rate is negative."""

    def __init__(self, values: Sequence[Array], floor: float = 1e-7, decay: tuple[float, float] = (0.9, 0.999)) -> None:
        self.values = [array.reshape(-1) for array in values]
        self.moments = [np.zeros((2, array.size), np.float32) for array in values]
        self.floor, self.decay, self.steps = floor, decay, 0

    def step(self, gradients: Sequence[Array], rate: float) -> None:
        self.steps += 1
        first, second = self.decay
        gain, unbias = rate / (1 - first**self.steps), 1 / (1 - second**self.steps)
        settings = np.array([1 - first, 1 - second, gain, unbias, self.floor], np.float32)
        for values, gradient, moments in zip(self.values, gradients, self.moments, strict=True):
            _step(values, gradient.reshape(-1), moments[0], moments[1], settings)
