"""A small dense network with rectifiers and dropout: its forward pass, and the gradient of its cross-entropy."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from neuroddx.core.geometry import Array

type Layers = list[Array]  # for each layer in turn, its weights (inputs, outputs) and its biases (outputs,)


def softmax(scores: Array) -> Array:
    """Probabilities along the last axis.

    `scipy.special.softmax` gives the same bits, but takes 8 against 6 microseconds on a training batch of 30 rows.
    """
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def initial_layers(sizes: Sequence[int], rng: np.random.Generator) -> Layers:
    """Uniform random weights (Glorot and Bengio 2010) and zero biases. `sizes` runs from inputs to classes."""
    layers = []
    for inputs, outputs in pairwise(sizes):
        limit = np.sqrt(6 / (inputs + outputs))
        layers.append(rng.uniform(-limit, limit, (inputs, outputs)).astype(np.float32))
        layers.append(np.zeros(outputs, np.float32))
    return layers


def activations(layers: Layers, x: Array, keep: Sequence[Array] = ()) -> list[Array]:
    """The forward pass: the input `x` (rows, inputs), each hidden layer's output, and last the class scores.

    For dropout, `keep` holds each hidden layer's factors (rows, units), which are zero for a dropped unit.
    """
    outputs = [x]
    layer_count = len(layers) // 2
    for depth in range(layer_count):
        output = outputs[-1] @ layers[2 * depth]
        output += layers[2 * depth + 1]
        if depth < layer_count - 1:
            np.maximum(output, 0, out=output)
            if keep:
                output *= keep[depth]
        outputs.append(output)
    return outputs


def loss_and_gradients(
    layers: Layers, x: Array, target: Array, weight: Array, keep: Sequence[Array] = (), offset: Array | float = 0.0
) -> tuple[float, Layers]:
    """The cross-entropy of `softmax(scores + offset)`, and its gradient in each array of `layers`.

    `target` is each row's class and `weight` its weight in the sum. `keep` is as in `activations`.
    """
    *inputs, scores = activations(layers, x, keep)
    probabilities = softmax(scores + offset)
    rows = np.arange(len(x))
    loss = -float(weight @ np.log(probabilities[rows, target] + 1e-12))

    # Backpropagation. `error` is the loss's gradient in the current layer's output.
    error = probabilities
    error[rows, target] -= 1
    error *= weight[:, None]
    gradients: Layers = []
    for depth in reversed(range(len(inputs))):
        gradients = [inputs[depth].T @ error, error.sum(axis=0), *gradients]
        if depth > 0:
            error = (error @ layers[2 * depth].T) * (inputs[depth] > 0)
            if keep:
                error *= keep[depth - 1]
    return loss, gradients
