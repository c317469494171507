"""Least squares for nuisance terms that protects other terms, but only as far as their effect is real.

Where scanner and diagnosis go together, the errors in their fitted effects are opposed. Subtracting the scanner's
would then stamp each scanner with its commonest diagnosis, and pure noise would be classified well. So the protected
effect is first shrunk by empirical Bayes: what is left of its error is unrelated to anything a classifier can learn.
"""

import numpy as np
from scipy import linalg, sparse

from neuroddx.core.geometry import Array

CAUTION = 1.3  # at one, the chance effects that get through add up over hundreds of regions
_VARIANCES = np.array([1.0, 2, 4, 16, 64, 1024])  # of a standard score, with no effect and with ever larger ones


def least_squares(design: Array, protected: Array) -> Array:
    """The matrix that turns measurements into the design's coefficients (Frisch-Waugh-Lovell).

    A direction that the protected terms explain wholly, such as the only scanner of one diagnosis, gets none.
    """
    free = design - protected @ np.linalg.lstsq(protected, design, rcond=None)[0]
    spread, directions = np.linalg.eigh(free.T @ free)
    usable = spread > 0.25
    return (directions[:, usable] / spread[usable]) @ directions[:, usable].T @ free.T


def _real_share(squares: Array) -> Array:
    """Of each squared standard score, under a mixture of normal effects fitted to its row (Stephens 2017)."""
    likelihood = np.exp(-0.5 * squares.clip(max=1e4)[..., None] / _VARIANCES) / np.sqrt(_VARIANCES)
    mixture = np.ones(len(_VARIANCES))
    for _ in range(60):
        belief = likelihood * mixture
        belief /= belief.sum(axis=-1, keepdims=True)
        mixture = belief.sum(axis=1, keepdims=True) + (_VARIANCES == 1)
    return belief @ (1 - 1 / _VARIANCES)


class Estimator:
    """Fitted to `rows` out of `count`, with each person's rows averaged."""

    def __init__(self, design: Array, protected: Array, person: Array, rows: Array, count: int) -> None:
        _, owner, scans = np.unique(person, return_inverse=True, return_counts=True)
        mean = sparse.csr_array((1 / scans[owner], (owner, np.arange(len(rows)))))
        design, protected = mean @ design, mean @ protected
        self._mean = sparse.csr_array((1 / scans[owner], (owner, rows)), (len(scans), count))
        self._pairs = (self._mean.T @ self._mean).tocoo()
        blind = least_squares(design, np.ones((len(scans), 1)))
        # What protection changes, as unit contrasts of people, which under no effect each have the noise's variance.
        left, sizes, right = np.linalg.svd(blind - least_squares(design, protected), full_matrices=False)
        fitted = linalg.orth(np.hstack([design, protected])).T
        self._loadings, self._spare = left * sizes, max(len(scans) - len(fitted), 1)
        self._blind, self._contrasts, self._fitted = (part @ self._mean for part in (blind, right, fitted))

    def for_columns(self, values: Array) -> Array:
        """The coefficients of each column."""
        residual = np.square(self._mean @ values).sum(axis=0) - np.square(self._fitted @ values).sum(axis=0)
        effects = self._contrasts @ values
        share = _real_share(np.square(effects) / np.maximum(residual / self._spare, 1e-30))
        return self._blind @ values - self._loadings @ (share * effects)

    def for_gram(self, gram: Array) -> Array:
        """The matrix that turns the vectors behind a Gram matrix into coefficients (James and Stein 1961)."""
        both = np.vstack([self._contrasts, self._fitted])
        effects, fitted = np.split(((both.astype(gram.dtype) @ gram) * both).sum(axis=1), [len(self._contrasts)])
        noise = max(gram[self._pairs.row, self._pairs.col] @ self._pairs.data - fitted.sum(), 0) / self._spare
        share = np.maximum(1 - CAUTION * noise / np.maximum(effects, 1e-30), 0)
        return self._blind - (self._loadings * share) @ self._contrasts
