"""Gini decision trees as flat arrays. All the trees of a booster share one sorting of the features."""

import numpy as np

from neuroddx.compiled import exact_kernel
from neuroddx.geometry import Array


@exact_kernel
def keep_sorted(order: Array, seen: Array, chosen: Array, out: Array) -> None:
    """The `seen` rows of `order`, less the samples that are not chosen. `out` has one spare column."""
    for feature in range(seen.size):
        source, target, count = order[seen[feature]], out[feature], np.uint32(0)
        for k in range(source.size):
            target[count] = source[k]
            count += chosen[source[k]]


@exact_kernel
def _best_split(
    columns: Array, seen: Array, order: Array, start: int, stop: int, labels: Array, weight: Array, totals: Array
) -> tuple[int, int]:
    """The feature, and the last position on the left, that give the largest sum of squares over weight."""
    left = np.empty_like(totals)
    mass, squares = totals.sum(), np.square(totals).sum()
    best, where, position = squares / mass * (1 + 1e-9), -1, 0
    for feature in range(order.shape[0]):
        samples, values = order[feature, start:stop], columns[seen[feature]]
        left[:] = 0
        left_mass, left_squares, right_squares = 0.0, 0.0, squares
        for k in range(samples.size - 1):
            label, w = labels[samples[k]], weight[samples[k]]
            gain = w * (2 * left[label] + w)
            left[label] += w
            left_mass += w
            left_squares += gain
            right_squares += gain - 2 * w * totals[label]
            right_mass = mass - left_mass
            score, under = left_squares * right_mass + right_squares * left_mass, left_mass * right_mass
            if score > best * under and under > 1e-14 and values[samples[k]] < values[samples[k + 1]]:
                best, where, position = score / under * (1 + 1e-12), feature, start + k
    return where, position


@exact_kernel
def _partition(order: Array, start: int, stop: int, goes_left: Array, spare: Array) -> None:
    for feature in range(order.shape[0]):
        samples, kept, moved = order[feature, start:stop], np.uint32(0), np.uint32(0)
        for k in range(samples.size):
            sample = samples[k]
            samples[kept] = spare[moved] = sample
            kept += goes_left[sample]
            moved += np.uint32(1) - goes_left[sample]
        for k in range(moved):
            samples[kept + k] = spare[k]


@exact_kernel
def grow(
    columns: Array,
    seen: Array,
    order: Array,
    labels: Array,
    weight: Array,
    feature: Array,
    threshold: Array,
    shares: Array,
) -> None:
    """Fill one tree, whose node k has children 2k + 1 and 2k + 2 and is a leaf if its feature is -1."""
    spans = np.zeros((feature.size, 2), np.int64)
    spans[0, 1] = order.shape[1] - 1
    goes_left, spare = np.zeros(labels.size, np.uint8), np.empty(order.shape[1], order.dtype)
    totals = np.empty(shares.shape[1])
    for node in range(feature.size):
        start, stop = spans[node, 0], spans[node, 1]
        feature[node] = -1
        if start == stop:
            continue
        totals[:] = 0
        for k in range(start, stop):
            totals[labels[order[0, k]]] += weight[order[0, k]]
        for label in range(totals.size):
            shares[node, label] = totals[label] / totals.sum()
        if 2 * node + 1 >= feature.size or totals.max() == totals.sum():
            continue
        best, last = _best_split(columns, seen, order, start, stop, labels, weight, totals)
        if best < 0:
            continue
        feature[node] = seen[best]
        threshold[node] = (
            np.float64(columns[seen[best], order[best, last]]) + columns[seen[best], order[best, last + 1]]
        ) / 2
        for k in range(start, stop):
            goes_left[order[best, k]] = k <= last
        _partition(order[: 1 if 4 * node + 3 >= feature.size else order.shape[0]], start, stop, goes_left, spare)
        spans[2 * node + 1, 0], spans[2 * node + 1, 1] = start, last + 1
        spans[2 * node + 2, 0], spans[2 * node + 2, 1] = last + 1, stop


@exact_kernel
def _add_votes(x: Array, feature: Array, threshold: Array, shares: Array, out: Array) -> None:
    for row in range(x.shape[0]):
        for tree in range(feature.shape[0]):
            node = 0
            while feature[tree, node] >= 0:
                node = 2 * node + 1 + (x[row, feature[tree, node]] > threshold[tree, node])
            for label in range(out.shape[1]):
                out[row, label] += shares[tree, node, label]


def votes(x: Array, feature: Array, threshold: Array, shares: Array) -> Array:
    """The sum over trees of the shares in each row's leaf."""
    out = np.zeros((len(x), shares.shape[-1]))
    _add_votes(
        np.require(x, np.float32, ["C", "W"]),
        *(np.require(a, None, ["C", "W"]) for a in (feature, threshold, shares)),
        out,
    )
    return out
