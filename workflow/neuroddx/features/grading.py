"""Regional grading (Tong 2017, section 2.3): rebuild a region from training scans, and see whose they are."""

from collections.abc import Callable, Sequence

import numpy as np

from neuroddx.core.compiled import kernel
from neuroddx.core.geometry import Array
from neuroddx.features.cohort import Cohort
from neuroddx.features.grader import Grader, graded_classes
from neuroddx.features.protected_regression import Estimator
from neuroddx.features.scanner_regression import Nuisance, correct_gram, protected_design

TOLERANCE = 2e-6


@kernel
def _solve(gram: Array, targets: Array, barred: Array, l1_share: float, l2: float, out: Array) -> None:
    n = gram.shape[0]
    active, slope = np.empty(n, np.int64), np.empty(n, np.float32)
    room = min(n, 64)
    small, weight, pull = np.empty((room, room), np.float32), np.empty(n, np.float32), np.empty(n, np.float32)
    start, shrink = np.empty(n, np.float32), np.float32(1 / (1 + l2))
    for row in range(targets.shape[0]):
        best = np.float32(0)
        for j in range(n):
            start[j] = np.float32(-1e9) if barred[row, j] else targets[row, j]
            best = max(best, start[j])
        start -= np.float32(l1_share) * best
        slope[:] = start
        count, bar, enough = 0, np.float32(0.4 * (1 - l1_share)) * best, np.float32(1e-2)
        while best > 0:
            before = count
            for j in range(n):
                if slope[j] > bar:
                    active[count], weight[count] = j, 0
                    count += 1
            if count == before and enough <= TOLERANCE:
                break
            if count > room:
                room, before = min(n, 2 * count), 0
                small = np.empty((room, room), np.float32)
            for a in range(before, count):
                source = gram[active[a]]
                for b in range(a + 1):
                    small[a, b] = small[b, a] = source[active[b]]
            for a in range(count):
                pull[a] = start[active[a]]
            for a in range(count):
                if weight[a] > 0:
                    column, value = small[a], weight[a]
                    for b in range(count):
                        pull[b] -= value * column[b]
            # Solve roughly while members still arrive, and exactly once they have stopped.
            enough = np.float32(TOLERANCE if count - before < 12 and bar < 1e-4 else 3e-3)
            for _ in range(2000):
                largest = np.float32(0)
                for a in range(count):
                    change = max((pull[a] + weight[a]) * shrink, np.float32(0)) - weight[a]
                    if change != 0:
                        weight[a] += change
                        largest, column = max(largest, abs(change)), small[a]
                        for b in range(count):
                            pull[b] -= change * column[b]
                if largest < enough:
                    break
            slope[:] = start
            for a in range(count):
                if weight[a] > 0:
                    column, value = gram[active[a]], weight[a]
                    for j in range(n):
                        slope[j] -= value * column[j]
            for a in range(count):
                slope[active[a]] = -1
            bar = np.float32(TOLERANCE)
        for a in range(count):
            out[row, active[a]] = weight[a]


def elastic_net(gram: Array, targets: Array, barred: Array, l1_share: float, l2: float) -> Array:
    """For each row t of `targets`, the w >= 0 that minimises w'Gw / 2 - t'w + l1 sum(w) + l2 w'w / 2.

    `gram` has a unit diagonal, and `barred` weights stay zero. Coordinate descent on a growing active set.
    """
    out = np.zeros(targets.shape, np.float32)
    _solve(*(np.ascontiguousarray(a, np.float32) for a in (gram, targets)), barred, l1_share, l2, out)
    return out


def grading_weigher(
    cohort: Cohort, train: Array, rows: Array, nuisance: Nuisance, grader: Grader
) -> Callable[[Array], Array]:
    """A function from a region's Gram matrix to the weights, summing to one, of `train` in each of `rows`.

    Vectors lose the scanner term and the mean training subject, and are scaled to unit length.
    No scan is rebuilt from a scan of the same person. An absent region gives NaN.
    """
    design = np.column_stack([nuisance.design(cohort, False), np.ones(len(cohort))])
    protected, same_person = protected_design(cohort.take(train)), cohort.person[rows, None] == cohort.person[train]
    estimators: dict[bytes, Estimator] = {}

    def effect_for(present: Array, gram: Array) -> Array:
        known, key = train[present], present.tobytes()
        if key not in estimators:
            estimators[key] = Estimator(design[known, :-1], protected[present], cohort.person[known], known, len(gram))
        effect = estimators[key].for_gram(gram)
        mean = np.bincount(known, minlength=len(gram)) / len(known) - design[known, :-1].mean(axis=0) @ effect
        return np.vstack([effect, mean])

    def weigh(gram: Array) -> Array:
        present = gram.diagonal() > 0
        if present[train].sum() < 3:
            return np.full(same_person.shape, np.nan, np.float32)
        corrected = correct_gram(gram, design, effect_for(present[train], gram))
        present &= corrected.diagonal() > 1e-6 * gram.diagonal()
        scale = present / np.sqrt(np.where(present, corrected.diagonal(), 1))
        unit = corrected.take(train, axis=1) * scale[train]
        unit *= scale[:, None]
        weights = elastic_net(unit[train], unit[rows], same_person, grader.l1_share, grader.l2)
        total = weights.sum(axis=1, keepdims=True)
        return weights / np.where(total > 0, total, np.nan)

    return weigh


def shares(weights: Array, labels: Array, classes: Sequence[str], modality: str, grader: Grader) -> Array:
    """The gradings: each graded class's share of the weights, given the training labels."""
    return weights @ (labels[:, None] == graded_classes(classes, modality, grader.vascular)).astype(np.float32)
