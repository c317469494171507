"""The deep neural network of Lampe 2022."""

import numpy as np

from neuroddx.core.adam import Adam
from neuroddx.core.geometry import Array
from neuroddx.core.network import Layers, activations, initial_layers, loss_and_gradients, softmax
from neuroddx.core.parallel import chunks
from neuroddx.estimators.algorithms.class_weights import class_weights
from neuroddx.estimators.base import Classifier

# The validation set's size, chosen by hand. It takes from each class a quarter of the smallest class,
# and in all no more than a sixth of the rows.
SMALLEST_CLASS_DIVISOR = 4
ALL_ROWS_DIVISOR = 6


class DNNClassifier(Classifier):
    """A feed-forward network with ReLU layers and dropout, trained by Adam on cross-entropy.

    Training stops early on a validation set that has equally many samples of every class. The defaults of `hidden`,
    `dropout`, `learning_rate` and `batch_size` are Lampe's. scikit-learn's `MLPClassifier` has no dropout.

    Parameters
    ----------
    hidden : tuple of int, default=(90, 90)
        The number of neurons in each hidden layer.
    dropout : float, default=0.45
        The probability that a hidden neuron is dropped for one training sample.
    learning_rate : float, default=0.001
        Adam's step size.
    batch_size : int, default=30
        Samples in each step.
    patience : int, default=20
        Training stops after this many epochs without a lower validation loss.
    max_epochs : int, default=300
        The most passes over the training samples.
    balanced : bool, default=True
        Whether to weight samples so that every class counts equally.
    random_state : int or None, default=None
        Seeds the validation set, the initial weights, the batches and dropout.

    Attributes
    ----------
    layers_ : list of ndarray
        Each layer's weights and then its biases, from the epoch with the lowest validation loss.
    loss_curve_ : ndarray of shape (n_epochs, 2)
        The training loss and the validation loss of each epoch.
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_features_in_ : int
        The number of features seen in `fit`.

    References
    ----------
    Lampe et al. (2022). Comparative analysis of machine learning algorithms for multi-syndrome classification of
    neurodegenerative syndromes. Alzheimer's Research & Therapy 14.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.preprocessing import scale
    >>> from neuroddx.estimators import DNNClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> X = scale(X)
    >>> model = DNNClassifier(max_epochs=30, random_state=0).fit(X, y)
    >>> model.predict(X[[0, 100, 170]])
    array([0, 1, 2])
    >>> model.loss_curve_.shape
    (30, 2)
    """

    def __init__(
        self,
        *,
        hidden: tuple[int, ...] = (90, 90),
        dropout: float = 0.45,
        learning_rate: float = 1e-3,
        batch_size: int = 30,
        patience: int = 20,
        max_epochs: int = 300,
        balanced: bool = True,
        random_state: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.patience = patience
        self.max_epochs = max_epochs
        self.balanced = balanced
        self.random_state = random_state

    def _fit(self, x: Array, labels: Array) -> None:
        rng = np.random.default_rng(self.random_state)
        validation = _validation_rows(labels, rng)
        train = np.setdiff1d(np.arange(len(x)), validation)
        if not validation.size:  # every class has a single row
            validation = train
        weights = np.ones(len(x), np.float32)
        if self.balanced:
            weights[train] = class_weights(labels[train])

        layers = initial_layers([x.shape[1], *self.hidden, len(self.classes_)], rng)
        adam = Adam(layers)
        loss_curve = []
        best_epoch = 0
        best_loss = np.inf
        for epoch in range(self.max_epochs):
            rows = rng.permutation(train)
            training_loss = self._train_epoch(layers, adam, x[rows], labels[rows], weights[rows], rng)
            validation_loss = _cross_entropy(layers, x[validation], labels[validation])
            loss_curve.append((training_loss, validation_loss))
            if epoch == 0 or validation_loss < best_loss:
                best_epoch = epoch
                best_loss = validation_loss
                self.layers_ = [layer.copy() for layer in layers]
            if epoch - best_epoch >= self.patience:
                break
        self.loss_curve_ = np.array(loss_curve)

    def _train_epoch(
        self, layers: Layers, adam: Adam, x: Array, labels: Array, weights: Array, rng: np.random.Generator
    ) -> float:
        """Update `layers` in place, batch by batch over rows that are already shuffled. Returns the mean loss."""
        weights = weights / self.batch_size
        dropout_factors = []  # zero for a dropped neuron; the others are scaled up to keep the layer's mean
        for neurons in self.hidden:
            kept = rng.random((len(x), neurons), np.float32) >= self.dropout
            dropout_factors.append(kept / np.float32(1 - self.dropout))
        mean_loss = 0.0
        for batch in chunks(len(x), self.batch_size):
            batch_factors = [factors[batch] for factors in dropout_factors]
            loss, gradients = loss_and_gradients(layers, x[batch], labels[batch], weights[batch], batch_factors)
            adam.step(gradients, -self.learning_rate)
            mean_loss += loss * self.batch_size / len(x)
        return mean_loss

    def _probabilities(self, x: Array) -> Array:
        return softmax(activations(self.layers_, x)[-1])


def _validation_rows(labels: Array, rng: np.random.Generator) -> Array:
    """Equally many random rows of each class, but never a class's only row."""
    counts = np.bincount(labels)
    per_class = min(counts.min() // SMALLEST_CLASS_DIVISOR, len(labels) // (ALL_ROWS_DIVISOR * len(counts)))
    per_class = max(per_class, 1)
    rows = []
    for label, count in enumerate(counts):
        shuffled = rng.permutation(np.flatnonzero(labels == label))
        rows.append(shuffled[: min(per_class, count - 1)])
    return np.concatenate(rows)


def _cross_entropy(layers: Layers, x: Array, labels: Array) -> float:
    """The mean negative log probability of the true class, without dropout."""
    probabilities = softmax(activations(layers, x)[-1])
    of_true_class = probabilities[np.arange(len(x)), labels]
    return -float(np.log(of_true_class + 1e-12).mean())
