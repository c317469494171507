"""Least squares for nuisance terms that protects other terms, but only as far as their effect is real.

The nuisance terms are scanner and head size. The protected terms are diagnosis, age and sex.

Where scanner and diagnosis go together, the errors in their fitted effects are opposed. Subtracting the scanner's
effect would then add to each of its scans a pattern that marks its commonest diagnosis, and pure noise would be
classified well. So the protected effect is first shrunk by empirical Bayes. The coefficients then lie between those of
the unprotected regression, where no protected effect stands out from noise, and the fully protected one, where it is
large. The price is that a weak disease effect loses the part of it that lies between scanners.
"""

import numpy as np
from scipy import linalg, sparse

from neuroddx.core.geometry import Array

# These were chosen by hand.
# The sum of squares that the protected terms must leave of a nuisance direction, for it to be estimated. One person
# whose scanner they do not explain gives between a half and one.
MIN_UNEXPLAINED_SQUARES = 0.25
# The mixture's components: the variance of a z score with no effect, and with ever larger ones.
MIXTURE_VARIANCES = np.array([1.0, 2, 4, 16, 64, 1024])
EM_ITERATIONS = 60
MAX_SQUARED_Z = 1e4  # keeps the widest component's likelihood above zero


class ProtectedRegression:
    """The regression of measurements on nuisance terms. Each person's rows are averaged, so that they count once.

    `design` (nuisance terms), `protected` and `person` describe the training rows. The measurements come later, and
    have `total_rows` rows, among which `rows` are the training ones.
    """

    def __init__(self, design: Array, protected: Array, person: Array, rows: Array, total_rows: int) -> None:
        _, person_of_row, scans = np.unique(person, return_inverse=True, return_counts=True)
        people = len(scans)
        row_weights = 1 / scans[person_of_row]
        training_mean = sparse.csr_array((row_weights, (person_of_row, np.arange(len(rows)))))
        design = training_mean @ design
        protected = training_mean @ protected

        unprotected = _coefficient_operator(design, np.ones((people, 1)))
        fully_protected = _coefficient_operator(design, protected)
        # What protection changes, as unit contrasts of people. With no protected effect, each contrast of the
        # measurements has the variance of the noise.
        directions, sizes, contrasts = np.linalg.svd(unprotected - fully_protected, full_matrices=False)
        model_basis = linalg.orth(np.hstack([design, protected])).T
        self._loadings = directions * sizes
        self._residual_degrees = max(people - len(model_basis), 1)

        # These operators act on all `total_rows` rows of the measurements.
        self._person_mean = sparse.csr_array((row_weights, (person_of_row, rows)), (people, total_rows))
        self._same_person_pairs = (self._person_mean.T @ self._person_mean).tocoo()
        self._unprotected = unprotected @ self._person_mean
        self._contrasts = contrasts @ self._person_mean
        self._model_basis = model_basis @ self._person_mean

    def coefficients(self, values: Array) -> Array:
        """The nuisance coefficients, shaped (terms, columns), of `values` shaped (total_rows, columns)."""
        total_squares = np.square(self._person_mean @ values).sum(axis=0)
        model_squares = np.square(self._model_basis @ values).sum(axis=0)
        noise_variance = np.maximum((total_squares - model_squares) / self._residual_degrees, 1e-30)
        effects = self._contrasts @ values
        shrinkage = _mixture_shrinkage(np.square(effects) / noise_variance)
        return self._unprotected @ values - self._loadings @ (shrinkage * effects)

    def operator_for_gram(self, gram: Array, noise_inflation: float) -> Array:
        """The matrix, shaped (terms, total_rows), that turns the vectors behind a Gram matrix into coefficients.

        Single voxels cannot be seen here, so each contrast is shrunk by one factor (James and Stein 1961), with
        the noise multiplied by `noise_inflation`.
        """
        projections = np.vstack([self._contrasts, self._model_basis])
        squares = ((projections.astype(gram.dtype) @ gram) * projections).sum(axis=1)
        effect_squares, model_squares = np.split(squares, [len(self._contrasts)])
        pairs = self._same_person_pairs
        total_squares = gram[pairs.row, pairs.col] @ pairs.data
        noise_squares = max(total_squares - model_squares.sum(), 0) / self._residual_degrees
        shrinkage = np.maximum(1 - noise_inflation * noise_squares / np.maximum(effect_squares, 1e-30), 0)
        return self._unprotected - (self._loadings * shrinkage) @ self._contrasts


def _coefficient_operator(design: Array, protected: Array) -> Array:
    """The matrix that turns measurements into the design's coefficients, in a regression on both sets of terms.

    It is shaped (terms, people), and follows from the Frisch-Waugh-Lovell theorem. A direction that the protected
    terms explain wholly, such as the only scanner of one diagnosis, gets no coefficient.
    """
    unexplained = design - protected @ np.linalg.lstsq(protected, design, rcond=None)[0]
    squares, directions = np.linalg.eigh(unexplained.T @ unexplained)
    usable = squares > MIN_UNEXPLAINED_SQUARES
    return (directions[:, usable] / squares[usable]) @ directions[:, usable].T @ unexplained.T


def _mixture_shrinkage(squared_z: Array) -> Array:
    """The factor from 0 to 1 that turns each effect into its posterior mean. Shaped (contrasts, columns).

    The prior is a mixture of zero-mean normals, fitted by EM to all the columns of one contrast (Stephens 2017).
    """
    squared_z = squared_z.clip(max=MAX_SQUARED_Z)
    likelihood = np.exp(-0.5 * squared_z[..., None] / MIXTURE_VARIANCES) / np.sqrt(MIXTURE_VARIANCES)
    prior_counts = MIXTURE_VARIANCES == 1  # one extra observation of no effect
    mixture = np.ones(len(MIXTURE_VARIANCES))
    for _ in range(EM_ITERATIONS):
        responsibilities = likelihood * mixture
        responsibilities /= responsibilities.sum(axis=-1, keepdims=True)
        mixture = responsibilities.sum(axis=1, keepdims=True) + prior_counts
    return responsibilities @ (1 - 1 / MIXTURE_VARIANCES)
