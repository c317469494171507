"""The log-linear pool, which joins several classifiers' log probabilities into calibrated ones."""

import numpy as np
from scipy.optimize import minimize

from neuroddx.core.geometry import Array
from neuroddx.core.network import softmax
from neuroddx.estimators.algorithms.class_weights import class_weights

# Ridge penalties, beside a log loss that is summed over the rows. Chosen by hand, as are the bounds.
MIX_PENALTY = 10.0  # on the differences between the parts' weights
OFFSET_PENALTY = 20.0  # on each class's offset
GAIN_PENALTY = 40.0  # on each class's gain
MIN_MIX = 0.01  # every part keeps a positive weight
MIN_GAIN = -0.9  # and so does every class, whose factor is 1 + gain
MIN_SD = 1e-3  # added to each part's standard deviation, for a part whose output is constant


def fit_pool(log_probabilities: Array, labels: Array) -> tuple[Array, Array]:
    """Fit the pool to the parts' log probabilities for held-out rows, shaped (rows, classes, parts).

    Returns weights shaped (classes, parts) and an offset for each class. The pooled probabilities are
    `softmax((log_probabilities * weights).sum(axis=-1) + offset)`, under equal priors.

    Even class-balanced parts favour large classes on new rows, and are underconfident about small ones. So each log
    probability is centred on its class-balanced mean, which is estimated well, and each class gets its own gain.
    """
    _, classes, parts = log_probabilities.shape
    row_weights = class_weights(labels)
    mean = np.average(log_probabilities, axis=0, weights=row_weights)
    variance = np.average(np.square(log_probabilities - mean), axis=0, weights=row_weights)
    sd = np.sqrt(variance.mean(axis=0)) + MIN_SD
    standardised = (log_probabilities - mean) / sd

    start = np.concatenate([np.full(parts, 1 / parts), np.zeros(2 * classes)])
    bounds = [(MIN_MIX, None)] * parts + [(None, None)] * classes + [(MIN_GAIN, None)] * classes
    data = (standardised, labels, np.eye(classes)[labels], row_weights)
    solution = minimize(_loss_and_gradient, start, args=data, jac=True, bounds=bounds, method="L-BFGS-B")
    mix, offset, gain = np.split(solution.x, [parts, parts + classes])

    # Fold the standardisation into the weights and offsets.
    weights = np.outer(1 + gain, mix / sd)
    return weights, offset - (weights * mean).sum(axis=1)


def _loss_and_gradient(
    parameters: Array, standardised: Array, labels: Array, one_hot: Array, row_weights: Array
) -> tuple[float, Array]:
    """The penalised, class-balanced log loss of `softmax((standardised @ mix) * (1 + gain) + offset)`.

    `parameters` holds each part's mixing weight, then each class's offset, then each class's gain. The sum of the
    mixing weights is an inverse temperature. Its distance from one has a penalty of only 1, so it is nearly free.
    """
    rows, classes, parts = standardised.shape
    mix, offset, gain = np.split(parameters, [parts, parts + classes])
    mixed = standardised @ mix
    probabilities = softmax(mixed * (1 + gain) + offset)
    log_loss = -row_weights @ np.log(probabilities[np.arange(rows), labels] + 1e-12)
    error = (probabilities - one_hot) * row_weights[:, None]
    mix_gradient = np.tensordot(error * (1 + gain), standardised, 2)
    log_loss_gradient = np.concatenate([mix_gradient, error.sum(axis=0), (error * mixed).sum(axis=0)])

    excess_mix = mix.sum() - 1
    penalty_gradient = np.concatenate(
        [MIX_PENALTY * (mix - mix.mean()) + excess_mix, OFFSET_PENALTY * offset, GAIN_PENALTY * gain]
    )
    penalty = (penalty_gradient @ parameters - excess_mix) / 2  # it is quadratic, so its gradient gives its value
    return log_loss + penalty, log_loss_gradient + penalty_gradient
