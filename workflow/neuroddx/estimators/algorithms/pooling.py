"""Join several classifiers' log probabilities into calibrated ones, from their opinions of held-out rows."""

import numpy as np
from scipy.optimize import minimize

from neuroddx.core.geometry import Array
from neuroddx.core.network import softmax
from neuroddx.estimators.algorithms.class_weights import class_weights

# Ridge penalties on the differences between the parts' weights, and on each class's offset and gain.
HOLD_MIX, HOLD_OFFSET, HOLD_GAIN = 10.0, 20.0, 40.0


def fit_pool(opinions: Array, labels: Array) -> tuple[Array, Array]:
    """From opinions shaped (rows, classes, parts): weights shaped (classes, parts), and an offset for each class.

    Even class-balanced parts favour large classes on new rows, and are timid about small ones. So each opinion loses
    its class-balanced mean, which is known well, and each class gets a gain. The rest is class-balanced log loss,
    in which the sum of the parts' weights, the temperature, is nearly free.
    """
    rows, classes, parts = opinions.shape
    weight, truth = class_weights(labels), np.eye(classes)[labels]
    usual = np.average(opinions, axis=0, weights=weight)
    spread = np.sqrt(np.average(np.square(opinions - usual), axis=0, weights=weight).mean(axis=0)) + 1e-3
    scaled = (opinions - usual) / spread

    def cost(theta: Array) -> tuple[float, Array]:
        mix, offset, gain = np.split(theta, [parts, parts + classes])
        mixed, uneven, heat = scaled @ mix, mix - mix.mean(), mix.sum() - 1
        said = softmax(mixed * (1 + gain) + offset)
        error = (said - truth) * weight[:, None]
        held = np.r_[HOLD_MIX * uneven + heat, HOLD_OFFSET * offset, HOLD_GAIN * gain]
        loss = -weight @ np.log(said[np.arange(rows), labels] + 1e-12) + (held @ theta - heat) / 2
        slopes = np.tensordot(error * (1 + gain), scaled, 2), error.sum(axis=0), (error * mixed).sum(axis=0)
        return loss, np.concatenate(slopes) + held

    bounds = [(0.01, None)] * parts + [(None, None)] * classes + [(-0.9, None)] * classes
    start = np.r_[np.full(parts, 1 / parts), np.zeros(2 * classes)]
    theta = minimize(cost, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    mix, offset, gain = np.split(theta, [parts, parts + classes])
    weights = np.outer(1 + gain, mix / spread)
    return weights, offset - (weights * usual).sum(axis=1)
