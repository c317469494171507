"""Gini decision trees as flat arrays. All the trees of a model share one sorting of the features."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from neuroddx.core.compiled import exact_kernel
from neuroddx.core.geometry import Array


def as_rows(x: Array) -> Array:
    """In the one form that the kernels are compiled for."""
    return np.require(x, np.float32, ["C", "W"])


def sorted_columns(x: Array) -> tuple[Array, Array]:
    """A row for each feature: its values, and the samples in order of them."""
    columns = np.array(x.T, order="C")
    return columns, np.argsort(columns, axis=1, kind="stable").astype(np.uint32)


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
    columns: Array, seen: Array, order: Array, start: int, stop: int, labels: Array, weight: Array, totals: Array,
    leaf: int, left: Array,
) -> tuple[int, int, float]:  # fmt: skip
    """The feature, last position on the left, and threshold that give the largest sum of squares over weight."""
    mass = squares = 0.0
    for total in totals:
        mass, squares = mass + total, squares + total * total
    best, where, position = squares / mass * (1 + 1e-9), -1, 0
    for feature in range(seen.size):
        samples, values = order[feature, start:stop], columns[seen[feature]]
        left[:] = 0
        left_mass, left_squares, right_squares = 0.0, 0.0, squares
        for k in range(samples.size - leaf):
            label, w = labels[samples[k]], weight[samples[k]]
            gain = w * (2 * left[label] + w)
            left[label] += w
            left_mass += w
            left_squares += gain
            right_squares += gain - 2 * w * totals[label]
            right_mass = mass - left_mass
            score, under = left_squares * right_mass + right_squares * left_mass, left_mass * right_mass
            if score > best * under and under > 1e-14 and k + 1 >= leaf and values[samples[k]] < values[samples[k + 1]]:
                best, where, position = score / under * (1 + 1e-12), feature, start + k
    if where < 0:
        return -1, 0, 0.0
    values = columns[seen[where]]
    return where, position, (np.float64(values[order[where, position]]) + values[order[where, position + 1]]) / 2


@exact_kernel
def _weigh_classes(samples: Array, labels: Array, weight: Array, totals: Array, shares: Array) -> bool:
    """Whether the samples are of more than one class."""
    totals[:] = 0
    for sample in samples:
        totals[labels[sample]] += weight[sample]
    mass = totals.sum()
    for label in range(totals.size):
        shares[label] = totals[label] / mass
    return bool(totals.max() < mass)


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
    """Fill one shallow tree, whose node k has children 2k + 1 and 2k + 2 and is a leaf if its feature is -1."""
    spans = np.zeros((feature.size, 2), np.int64)
    spans[0, 1] = order.shape[1] - 1
    goes_left, spare = np.zeros(labels.size, np.uint8), np.empty(order.shape[1], order.dtype)
    totals, scratch = np.empty(shares.shape[1]), np.empty(shares.shape[1])
    for node in range(feature.size):
        start, stop = spans[node, 0], spans[node, 1]
        feature[node] = -1
        if start == stop:
            continue
        mixed = _weigh_classes(order[0, start:stop], labels, weight, totals, shares[node])
        if 2 * node + 1 >= feature.size or not mixed:
            continue
        best, last, threshold[node] = _best_split(columns, seen, order, start, stop, labels, weight, totals, 1, scratch)
        if best < 0:
            continue
        feature[node] = seen[best]
        for k in range(start, stop):
            goes_left[order[best, k]] = k <= last
        _partition(order[: 1 if 4 * node + 3 >= feature.size else order.shape[0]], start, stop, goes_left, spare)
        spans[2 * node + 1, 0], spans[2 * node + 1, 1] = start, last + 1
        spans[2 * node + 2, 0], spans[2 * node + 2, 1] = last + 1, stop


@exact_kernel
def _sort(samples: Array, ranks: Array, order: Array, bits: Array, out: Array) -> None:
    """With no comparison: set a bit for each sample's rank, then read the bits back and clear them."""
    for sample in samples:
        bits[ranks[sample] >> 6] |= np.uint64(1) << np.uint64(ranks[sample] & 63)
    count = 0
    for word in range(bits.size):
        waiting, bits[word] = bits[word], 0
        while waiting:
            out[count] = order[64 * word + np.int64(trailing_zeros(waiting))]
            waiting &= waiting - np.uint64(1)
            count += 1


@exact_kernel
def grow_random(
    columns: Array, order: Array, ranks: Array, labels: Array, weight: Array, classes: int,
    tries: int, depth: int, leaf: int, split: int, seed: int,
) -> tuple[Array, Array, Array, Array]:  # fmt: skip
    """One deep tree over the samples with weight, each node choosing among `tries` random features.

    Returns each node's feature, threshold, left child (the right one follows it) and class shares.
    """
    np.random.seed(seed)
    samples, pool = np.flatnonzero(weight).astype(np.uint32), np.arange(len(columns))
    room = 2 * samples.size
    feature, threshold, left = np.full(room, -1, np.int32), np.zeros(room), np.zeros(room, np.int32)
    shares, spans = np.empty((room, classes), np.float32), np.zeros((room, 3), np.int64)
    tried, bits = np.empty((tries, samples.size), np.uint32), np.zeros(labels.size // 64 + 1, np.uint64)
    totals, scratch, node, count = np.empty(classes), np.empty(classes), 0, 1
    spans[0, 1] = samples.size
    while node < count:
        start, stop, level = spans[node, 0], spans[node, 1], spans[node, 2]
        own = samples[start:stop]
        if _weigh_classes(own, labels, weight, totals, shares[node]) and level < depth and own.size >= split:
            drawn = varied = 0
            while varied < tries and drawn < pool.size:  # a feature that is constant here does not use up a try
                pick = np.random.randint(drawn, pool.size)
                chosen = pool[pick]
                pool[pick] = pool[drawn]
                pool[drawn] = pool[varied]
                pool[varied] = chosen
                _sort(own, ranks[chosen], order[chosen], bits, tried[varied])
                varied += columns[chosen, tried[varied, 0]] < columns[chosen, tried[varied, own.size - 1]]
                drawn += 1
            best, last, threshold[node] = _best_split(
                columns, pool[:varied], tried, 0, own.size, labels, weight, totals, leaf, scratch
            )
            if best >= 0:
                feature[node], left[node] = pool[best], count
                for k in range(own.size):
                    own[k] = tried[best, k]
                spans[count, 0], spans[count, 1], spans[count, 2] = start, start + last + 1, level + 1
                spans[count + 1, 0], spans[count + 1, 1], spans[count + 1, 2] = start + last + 1, stop, level + 1
                count += 2
        node += 1
    return feature[:count].copy(), threshold[:count].copy(), left[:count].copy(), shares[:count].copy()


@exact_kernel
def add_votes(x: Array, roots: Array, feature: Array, threshold: Array, left: Array, shares: Array, out: Array) -> None:
    for first in range(0, x.shape[0], 64):  # so that both the rows and a tree stay in the processor's cache
        for root in roots:
            for row in range(first, min(first + 64, x.shape[0])):
                node = root
                while feature[node] >= 0:
                    node = root + left[node] + (x[row, feature[node]] > threshold[node])
                for label in range(out.shape[1]):
                    out[row, label] += shares[node, label]


def votes(x: Array, roots: Array, feature: Array, threshold: Array, left: Array, shares: Array) -> Array:
    """The sum, over trees laid end to end, of the shares in each row's leaf. `left` counts from the tree's root."""
    out = np.zeros((len(x), shares.shape[-1]))
    arrays = (np.require(a, None, ["C", "W"]) for a in (roots, feature, threshold, left, shares))
    add_votes(as_rows(x), *arrays, out)
    return out
