"""The non-negative elastic net that grading solves, for many targets that share one Gram matrix."""

import numpy as np

from neuroddx.core.compiled import kernel
from neuroddx.core.geometry import Array

# The solver's settings, chosen by hand. They decide its speed; the solution is the same to within TOLERANCE.
TOLERANCE = 2e-6  # on a weight's change in one sweep, and on the gradient that lets a weight join the active set
ROUGH_TOLERANCE = 3e-3  # on a weight's change, while the active set is still growing
FEW_ARRIVALS = 12  # when fewer weights than this join in a pass, the set counts as nearly complete
FIRST_ENTRY_SHARE = 0.4  # the first pass admits only gradients above this share of the largest
MAX_SWEEPS = 2000
INITIAL_CAPACITY = 64  # of the active set's Gram matrix, which grows when needed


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
            if count == previous_count and tolerance <= np.float32(TOLERANCE):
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
