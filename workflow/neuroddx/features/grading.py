"""Regional grading (Tong 2017, section 2.3).

A scan's intensities in a region are reconstructed as a sparse, non-negative sum of training scans. A class's grading
is its share of the weights. Only inner products are needed, so everything here works on a region's Gram matrix.
"""

from collections.abc import Callable, Sequence

import numpy as np

from neuroddx.core.compiled import kernel
from neuroddx.core.geometry import Array
from neuroddx.features.cohort import Cohort
from neuroddx.features.grader import Grader, graded_classes
from neuroddx.features.protected_regression import ProtectedRegression
from neuroddx.features.scanner_regression import Nuisance, correct_gram, protected_design

FEWEST_TRAINING_SCANS = 3  # that have a region, for it to be graded; chosen by hand
MIN_REMAINING_SHARE = 1e-6  # of a vector's squared length; if correction leaves less, the rest is rounding error

# The solver's settings, chosen by hand. They decide its speed; the solution is the same to within TOLERANCE.
TOLERANCE = 2e-6  # on a weight's change in one sweep, and on the gradient that lets a weight join the active set
ROUGH_TOLERANCE = 3e-3  # on a weight's change, while the active set is still growing
FEW_ARRIVALS = 12  # when fewer weights than this join in a pass, the set counts as nearly complete
FIRST_ENTRY_SHARE = 0.4  # the first pass admits only gradients above this share of the largest
MAX_SWEEPS = 2000
INITIAL_CAPACITY = 64  # of the active set's Gram matrix, which grows when needed


def grading_weigher(
    cohort: Cohort, train: Array, rows: Array, nuisance: Nuisance, grader: Grader
) -> Callable[[Array], Array]:
    """A function from a region's Gram matrix to the weights with which the scans `train` reconstruct the scans `rows`.

    The Gram matrix covers the whole cohort. The weights are shaped (rows, train), and each row sums to one, or is NaN
    if its scan lacks the region. No scan is reconstructed from a scan of the same person.
    """
    correction = _GramCorrection(cohort, train, nuisance)
    same_person = cohort.person[rows, None] == cohort.person[train]

    def weights_for(gram: Array) -> Array:
        present = gram.diagonal() > 0
        if present[train].sum() < FEWEST_TRAINING_SCANS:
            return np.full(same_person.shape, np.nan, np.float32)
        corrected = correction.apply(gram, present[train])
        present &= corrected.diagonal() > MIN_REMAINING_SHARE * gram.diagonal()
        # Scale the vectors to unit length, and an absent one to zero.
        inverse_length = present / np.sqrt(np.where(present, corrected.diagonal(), 1))
        correlations = corrected.take(train, axis=1) * inverse_length[train]
        correlations *= inverse_length[:, None]
        weights = elastic_net(correlations[train], correlations[rows], same_person, grader.l1_share, grader.l2)
        total = weights.sum(axis=1, keepdims=True)
        return weights / np.where(total > 0, total, np.nan)

    return weights_for


def shares(weights: Array, labels: Array, classes: Sequence[str], modality: str, grader: Grader) -> Array:
    """One region's gradings, shaped (rows, graded classes), from its weights and the training scans' labels."""
    in_class = labels[:, None] == graded_classes(classes, modality, grader.vascular)
    return weights @ in_class.astype(np.float32)


class _GramCorrection:
    """Subtracts the scanner's term and the mean training scan from the vectors behind a Gram matrix."""

    def __init__(self, cohort: Cohort, train: Array, nuisance: Nuisance) -> None:
        self._train = train
        self._person = cohort.person
        # The last column is the intercept, whose coefficient is the mean training scan.
        self._design = np.column_stack([nuisance.design(cohort, head_size=False), np.ones(len(cohort))])
        self._protected = protected_design(cohort.take(train))
        # Most regions are present in the same training scans, and then share one regression.
        self._regressions: dict[bytes, ProtectedRegression] = {}

    def apply(self, gram: Array, present: Array) -> Array:
        """The corrected Gram matrix. `present` marks the training scans that have this region."""
        rows = self._train[present]
        scanner_design = self._design[rows, :-1]
        key = present.tobytes()
        if key not in self._regressions:
            self._regressions[key] = ProtectedRegression(
                scanner_design, self._protected[present], self._person[rows], rows, len(gram)
            )
        scanner_operator = self._regressions[key].operator_for_gram(gram)
        mean_operator = np.bincount(rows, minlength=len(gram)) / len(rows)
        intercept_operator = mean_operator - scanner_design.mean(axis=0) @ scanner_operator
        return correct_gram(gram, self._design, np.vstack([scanner_operator, intercept_operator]))


def elastic_net(gram: Array, targets: Array, excluded: Array, l1_share: float, l2: float) -> Array:
    """For each row t of `targets`, the w >= 0 that minimises w'Gw / 2 - t'w + l1 sum(w) + l2 w'w / 2.

    `gram` is G, shaped (n, n) with a unit diagonal. `targets`, the mask `excluded` and the float32 result are shaped
    (rows, n). Excluded weights stay zero, and l1 is `l1_share` times the largest entry of t that is not excluded.

    scikit-learn's `ElasticNet` gives the same weights, but solves one row a call and is about 200 times slower.
    """
    weights = np.zeros(targets.shape, np.float32)
    gram = np.ascontiguousarray(gram, np.float32)
    targets = np.ascontiguousarray(targets, np.float32)
    _coordinate_descent(gram, targets, excluded, l1_share, l2, weights)
    return weights


@kernel
def _coordinate_descent(gram: Array, targets: Array, excluded: Array, l1_share: float, l2: float, out: Array) -> None:
    """Write the result of `elastic_net` to `out`, by coordinate descent on a growing active set.

    Each "gradient" here is the negative gradient without the l2 term, t - l1 - Gw: a weight at zero should grow if
    it is positive. `j` counts all n weights, and `a` and `b` count the active ones.
    """
    n = gram.shape[0]
    capacity = min(n, INITIAL_CAPACITY)
    active = np.empty(n, np.int64)
    active_gram = np.empty((capacity, capacity), np.float32)
    active_gradient = np.empty(n, np.float32)
    weight = np.empty(n, np.float32)
    gradient = np.empty(n, np.float32)
    gradient_at_zero = np.empty(n, np.float32)
    l2_shrinkage = np.float32(1 / (1 + l2))
    for row in range(targets.shape[0]):
        best = np.float32(0)
        for j in range(n):
            gradient_at_zero[j] = np.float32(-1e9) if excluded[row, j] else targets[row, j]
            best = max(best, gradient_at_zero[j])
        gradient_at_zero -= np.float32(l1_share) * best
        gradient[:] = gradient_at_zero
        count = 0
        entry_threshold = np.float32(FIRST_ENTRY_SHARE * (1 - l1_share)) * best
        tolerance = np.float32(1e-2)  # anything above TOLERANCE: nothing has been solved exactly yet
        while best > 0:
            # Admit the weights that should grow. If there is none after an exact solution, this row is done.
            previous_count = count
            for j in range(n):
                if gradient[j] > entry_threshold:
                    active[count] = j
                    weight[count] = 0
                    count += 1
            if count == previous_count and tolerance <= TOLERANCE:
                break

            # Extend the active set's Gram matrix, and compute its gradient.
            if count > capacity:
                capacity = min(n, 2 * count)
                previous_count = 0
                active_gram = np.empty((capacity, capacity), np.float32)
            for a in range(previous_count, count):
                source = gram[active[a]]
                for b in range(a + 1):
                    active_gram[a, b] = active_gram[b, a] = source[active[b]]
            for a in range(count):
                active_gradient[a] = gradient_at_zero[active[a]]
            for a in range(count):
                if weight[a] > 0:
                    column = active_gram[a]
                    value = weight[a]
                    for b in range(count):
                        active_gradient[b] -= value * column[b]

            # Solve on the active set: roughly while it still grows, and exactly once it has nearly stopped.
            past_first_pass = entry_threshold < 1e-4
            nearly_complete = count - previous_count < FEW_ARRIVALS and past_first_pass
            tolerance = np.float32(TOLERANCE if nearly_complete else ROUGH_TOLERANCE)
            for _ in range(MAX_SWEEPS):
                largest_change = np.float32(0)
                for a in range(count):
                    change = max((active_gradient[a] + weight[a]) * l2_shrinkage, np.float32(0)) - weight[a]
                    if change != 0:
                        weight[a] += change
                        largest_change = max(largest_change, abs(change))
                        column = active_gram[a]
                        for b in range(count):
                            active_gradient[b] -= change * column[b]
                if largest_change < tolerance:
                    break

            # Compute the gradient of all weights, for the next pass.
            gradient[:] = gradient_at_zero
            for a in range(count):
                if weight[a] > 0:
                    column = gram[active[a]]
                    value = weight[a]
                    for j in range(n):
                        gradient[j] -= value * column[j]
            for a in range(count):
                gradient[active[a]] = -1  # so that no weight is admitted twice
            entry_threshold = np.float32(TOLERANCE)
        for a in range(count):
            out[row, active[a]] = weight[a]
