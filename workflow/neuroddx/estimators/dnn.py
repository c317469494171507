"""The deep neural network of Lampe 2022."""

import numpy as np

from neuroddx.core.adam import Adam
from neuroddx.core.geometry import Array
from neuroddx.core.network import activations, initial_layers, loss_and_gradients, softmax
from neuroddx.core.parallel import chunks
from neuroddx.estimators.algorithms.class_weights import class_weights
from neuroddx.estimators.base import Classifier


class DNNClassifier(Classifier):
    """Rectified layers with dropout, stopped early on a validation set with as many of every class.

    `loss_curve_` holds the training and validation loss of each epoch; the best epoch's weights are kept.
    """

    def __init__(
        self, *, hidden: tuple[int, ...] = (90, 90), dropout: float = 0.45, learning_rate: float = 1e-3,
        batch_size: int = 30, patience: int = 20, max_epochs: int = 300, balanced: bool = True,
        random_state: int | None = None,
    ) -> None:  # fmt: skip
        self.hidden, self.dropout, self.learning_rate, self.batch_size = hidden, dropout, learning_rate, batch_size
        self.patience, self.max_epochs, self.balanced, self.random_state = patience, max_epochs, balanced, random_state

    def _fit(self, x: Array, labels: Array) -> None:
        rng, counts = np.random.default_rng(self.random_state), np.bincount(labels)
        each = max(min(counts.min() // 4, len(x) // (6 * len(counts))), 1)
        held = np.concatenate(
            [rng.permutation(np.flatnonzero(labels == k))[: min(each, n - 1)] for k, n in enumerate(counts)]
        )
        train = np.setdiff1d(np.arange(len(x)), held)
        held = held if held.size else train
        weight = np.ones(len(x), np.float32)
        weight[train] = class_weights(labels[train]) if self.balanced else 1
        layers = initial_layers([x.shape[1], *self.hidden, len(counts)], rng)
        adam, curve, best = Adam(layers), [], 0
        for epoch in range(self.max_epochs):
            rows = rng.permutation(train)
            xs, ys, ws = x[rows], labels[rows], weight[rows] / self.batch_size
            keep = [
                (rng.random((len(rows), n), np.float32) >= self.dropout) / np.float32(1 - self.dropout)
                for n in self.hidden
            ]
            total = 0.0
            for part in chunks(len(rows), self.batch_size):
                loss, gradients = loss_and_gradients(layers, xs[part], ys[part], ws[part], [k[part] for k in keep])
                adam.step(gradients, -self.learning_rate)
                total += loss * self.batch_size / len(rows)
            said = softmax(activations(layers, x[held])[-1])[np.arange(len(held)), labels[held]]
            curve.append((total, -float(np.log(said + 1e-12).mean())))
            if epoch == 0 or curve[-1][1] < curve[best][1]:
                best, self.layers_ = epoch, [layer.copy() for layer in layers]
            if epoch - best >= self.patience:
                break
        self.loss_curve_ = np.array(curve)

    def _probabilities(self, x: Array) -> Array:
        return softmax(activations(self.layers_, x)[-1])
