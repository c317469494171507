"""A small dense network with rectifiers and dropout, trained by Adam on softmax cross-entropy."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from neuroddx.core.geometry import Array

type Layers = list[Array]  # weights and biases in turn


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def initial_layers(sizes: Sequence[int], rng: np.random.Generator) -> Layers:
    layers = []
    for before, after in pairwise(sizes):
        limit = np.sqrt(6 / (before + after))  # Glorot and Bengio 2010
        layers += [rng.uniform(-limit, limit, (before, after)).astype(np.float32), np.zeros(after, np.float32)]
    return layers


def activations(layers: Layers, x: Array, keep: Sequence[Array] = ()) -> list[Array]:
    """The input, each hidden layer's output times its dropout factors in `keep`, and the scores."""
    seen = [x]
    for depth in range(len(layers) // 2):
        out = seen[-1] @ layers[2 * depth]
        out += layers[2 * depth + 1]
        if 2 * depth + 2 < len(layers):
            np.maximum(out, 0, out=out)
            if keep:
                out *= keep[depth]
        seen.append(out)
    return seen


def loss_and_gradients(
    layers: Layers, x: Array, target: Array, weight: Array, keep: Sequence[Array] = (), offset: Array | float = 0.0
) -> tuple[float, Layers]:
    """The weighted cross-entropy of `softmax(scores + offset)`, and its gradient in each layer."""
    *inputs, scores = activations(layers, x, keep)
    error = softmax(scores + offset)
    rows = np.arange(len(x))
    loss = -float(weight @ np.log(error[rows, target] + 1e-12))
    error[rows, target] -= 1
    error *= weight[:, None]
    gradients: Layers = []
    for depth in reversed(range(len(inputs))):
        gradients[:0] = [inputs[depth].T @ error, error.sum(axis=0)]
        if depth:
            error = (error @ layers[2 * depth].T) * (inputs[depth] > 0)
            if keep:
                error *= keep[depth - 1]
    return loss, gradients
