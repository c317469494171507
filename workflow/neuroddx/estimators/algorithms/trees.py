"""Gini decision trees as flat arrays, for RUSBoost and the random forest.

They are ours because scikit-learn's sort the features again at every node, which is several times slower, and can be
stored only by pickle. Here all the trees of a model share one sorting. The kernels use these names throughout:

    columns      (features, samples)  the table, transposed
    order        (features, samples)  for each feature, the samples in order of its value
    candidates   the features that a split may use; row k of the `order` beside it belongs to `candidates[k]`
    labels       (samples,)           class codes
    weights      (samples,)
    feature      (nodes,)             the feature that a node splits on, or -1 for a leaf
    threshold    (nodes,)             a sample goes right if its value is above this
    left         (nodes,)             the left child, counted from the tree's root; the right child follows it
    shares       (nodes, classes)     each class's share of the node's weight
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from neuroddx.core.compiled import exact_kernel
from neuroddx.core.geometry import Array

# Margins that keep rounding errors from deciding a split.
MIN_IMPROVEMENT = 1e-9  # relative, over not splitting
TIE_MARGIN = 1e-12  # relative, over the best split so far; so the first of equal splits wins
MIN_WEIGHT_PRODUCT = 1e-14  # of the two sides; below it, one side is empty but for rounding

ROWS_PER_BLOCK = 64  # in prediction, so that both the rows and a tree stay in the processor's cache


def as_rows(x: Array) -> Array:
    """`x` in the one form that the kernels are compiled for: float32, C-ordered and writeable."""
    return np.require(x, np.float32, ["C", "W"])


def sorted_columns(x: Array) -> tuple[Array, Array]:
    """The `columns` and `order` of a table shaped (samples, features)."""
    columns = np.array(x.T, order="C")
    return columns, np.argsort(columns, axis=1, kind="stable").astype(np.uint32)


@exact_kernel
def filter_order(order: Array, candidates: Array, in_sample: Array, out: Array) -> None:
    """Write the candidates' rows of `order` to `out`, keeping only the samples whose `in_sample` is 1.

    To avoid a branch, every sample is written and the next overwrites it if unwanted. So `out` needs a spare column.
    """
    for candidate in range(candidates.size):
        source = order[candidates[candidate]]
        target = out[candidate]
        count = np.uint32(0)
        for k in range(source.size):
            target[count] = source[k]
            count += in_sample[source[k]]


@exact_kernel
def _best_split(
    columns: Array,
    candidates: Array,
    order: Array,
    start: int,
    stop: int,
    labels: Array,
    weights: Array,
    class_totals: Array,
    min_leaf: int,
    left_totals: Array,
) -> tuple[int, int, float]:
    """The best split of the samples in `order[:, start:stop]`. `left_totals` is scratch space, one number a class.

    Returns the index in `candidates` (-1 if no split helps), the last position that goes left, and the threshold.
    The least Gini impurity is the greatest sum, over both sides, of sum(class weight^2) / side's weight.
    """
    total_weight = 0.0
    squares = 0.0
    for total in class_totals:
        total_weight += total
        squares += total * total
    best_score = squares / total_weight * (1 + MIN_IMPROVEMENT)
    best = -1
    last_left = 0
    for candidate in range(candidates.size):
        samples = order[candidate, start:stop]
        values = columns[candidates[candidate]]
        left_totals[:] = 0
        left_weight = 0.0
        left_squares = 0.0
        right_squares = squares
        for k in range(samples.size - min_leaf):  # move sample k from the right side to the left
            label = labels[samples[k]]
            weight = weights[samples[k]]
            increase = weight * (2 * left_totals[label] + weight)
            left_totals[label] += weight
            left_weight += weight
            left_squares += increase
            right_squares += increase - 2 * weight * class_totals[label]
            right_weight = total_weight - left_weight
            # The score as a fraction, which spares a division for all but the few splits that win.
            numerator = left_squares * right_weight + right_squares * left_weight
            denominator = left_weight * right_weight
            if (
                numerator > best_score * denominator
                and denominator > MIN_WEIGHT_PRODUCT
                and k + 1 >= min_leaf
                and values[samples[k]] < values[samples[k + 1]]
            ):
                best_score = numerator / denominator * (1 + TIE_MARGIN)
                best = candidate
                last_left = start + k
    if best < 0:
        return -1, 0, 0.0
    values = columns[candidates[best]]
    threshold = (np.float64(values[order[best, last_left]]) + values[order[best, last_left + 1]]) / 2
    return best, last_left, threshold


@exact_kernel
def _sum_class_weights(samples: Array, labels: Array, weights: Array, class_totals: Array, shares: Array) -> bool:
    """Fill one node's `class_totals` and `shares`. Returns whether it is impure, holding more than one class."""
    class_totals[:] = 0
    for sample in samples:
        class_totals[labels[sample]] += weights[sample]
    total_weight = class_totals.sum()
    for label in range(class_totals.size):
        shares[label] = class_totals[label] / total_weight
    return bool(class_totals.max() < total_weight)


@exact_kernel
def _partition(order: Array, start: int, stop: int, goes_left: Array, right_samples: Array) -> None:
    """In each row of `order[:, start:stop]`, put the samples that go left first, keeping both sides sorted.

    To avoid a branch, a sample is written to both sides and only one count advances. `right_samples` is scratch.
    """
    for candidate in range(order.shape[0]):
        samples = order[candidate, start:stop]
        left_count = np.uint32(0)
        right_count = np.uint32(0)
        for k in range(samples.size):
            sample = samples[k]
            samples[left_count] = sample
            right_samples[right_count] = sample
            left_count += goes_left[sample]
            right_count += np.uint32(1) - goes_left[sample]
        for k in range(right_count):
            samples[left_count + k] = right_samples[k]


@exact_kernel
def grow_shallow_tree(
    columns: Array,
    candidates: Array,
    order: Array,
    labels: Array,
    weights: Array,
    feature: Array,
    threshold: Array,
    shares: Array,
) -> None:
    """Fill the nodes of one boosting tree, in which node k has the children 2k + 1 and 2k + 2.

    `order` comes from `filter_order`, and is rearranged so that each node's samples lie side by side.
    """
    spans = np.zeros((feature.size, 2), np.int64)  # each node's start and stop in `order`
    spans[0, 1] = order.shape[1] - 1
    goes_left = np.zeros(labels.size, np.uint8)
    right_samples = np.empty(order.shape[1], order.dtype)
    class_totals = np.empty(shares.shape[1])
    left_totals = np.empty(shares.shape[1])
    for node in range(feature.size):
        start, stop = spans[node, 0], spans[node, 1]
        feature[node] = -1
        if start == stop:
            continue
        impure = _sum_class_weights(order[0, start:stop], labels, weights, class_totals, shares[node])
        left = 2 * node + 1
        if left >= feature.size or not impure:
            continue
        best, last_left, threshold[node] = _best_split(
            columns, candidates, order, start, stop, labels, weights, class_totals, 1, left_totals
        )
        if best < 0:
            continue
        feature[node] = candidates[best]
        for k in range(start, stop):
            goes_left[order[best, k]] = k <= last_left
        children_are_leaves = 2 * left + 1 >= feature.size
        rows_needed = 1 if children_are_leaves else order.shape[0]  # a leaf reads only the first row of `order`
        _partition(order[:rows_needed], start, stop, goes_left, right_samples)
        spans[left, 0], spans[left, 1] = start, last_left + 1
        spans[left + 1, 0], spans[left + 1, 1] = last_left + 1, stop


@exact_kernel
def _sort_by_rank(samples: Array, ranks: Array, order: Array, bits: Array, out: Array) -> None:
    """Write `samples` to `out` in the order of one feature, given that feature's `order` and its inverse, `ranks`.

    It needs no comparison: set a bit for each sample's rank in the 64-bit words `bits`, then read and clear them.
    """
    for sample in samples:
        bits[ranks[sample] >> 6] |= np.uint64(1) << np.uint64(ranks[sample] & 63)
    count = 0
    for word in range(bits.size):
        remaining = bits[word]
        bits[word] = 0
        while remaining:
            out[count] = order[64 * word + np.int64(trailing_zeros(remaining))]
            remaining &= remaining - np.uint64(1)  # clears the lowest bit
            count += 1


@exact_kernel
def grow_forest_tree(
    columns: Array,
    order: Array,
    ranks: Array,
    labels: Array,
    weights: Array,
    classes: int,
    features_per_node: int,
    max_depth: int,
    min_leaf: int,
    min_split: int,
    seed: int,
) -> tuple[Array, Array, Array, Array]:
    """One deep tree over the samples that have weight. Each node chooses among `features_per_node` random features.

    `ranks` is the inverse of each row of `order`. Returns the tree's `feature`, `threshold`, `left` and `shares`.
    """
    np.random.seed(seed)
    samples = np.flatnonzero(weights).astype(np.uint32)
    max_nodes = 2 * samples.size
    feature = np.full(max_nodes, -1, np.int32)
    threshold = np.zeros(max_nodes)
    left = np.zeros(max_nodes, np.int32)
    shares = np.empty((max_nodes, classes), np.float32)
    spans = np.zeros((max_nodes, 3), np.int64)  # each node's start and stop in `samples`, and its depth
    spans[0, 1] = samples.size

    pool = np.arange(len(columns))  # all features; a node's candidates are shuffled to the front
    node_order = np.empty((features_per_node, samples.size), np.uint32)
    bits = np.zeros(labels.size // 64 + 1, np.uint64)
    class_totals = np.empty(classes)
    left_totals = np.empty(classes)
    node = 0
    count = 1
    while node < count:
        start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        members = samples[start:stop]
        impure = _sum_class_weights(members, labels, weights, class_totals, shares[node])
        if impure and depth < max_depth and members.size >= min_split:
            drawn = 0
            usable = 0  # a feature that is constant in this node is drawn, but does not count
            while usable < features_per_node and drawn < pool.size:
                position = np.random.randint(drawn, pool.size)
                candidate = pool[position]
                pool[position] = pool[drawn]
                pool[drawn] = pool[usable]
                pool[usable] = candidate
                _sort_by_rank(members, ranks[candidate], order[candidate], bits, node_order[usable])
                lowest = columns[candidate, node_order[usable, 0]]
                highest = columns[candidate, node_order[usable, members.size - 1]]
                if lowest < highest:
                    usable += 1
                drawn += 1
            best, last_left, threshold[node] = _best_split(
                columns,
                pool[:usable],
                node_order,
                0,
                members.size,
                labels,
                weights,
                class_totals,
                min_leaf,
                left_totals,
            )
            if best >= 0:
                feature[node] = pool[best]
                left[node] = count
                for k in range(members.size):
                    members[k] = node_order[best, k]
                middle = start + last_left + 1
                spans[count, 0], spans[count, 1], spans[count, 2] = start, middle, depth + 1
                spans[count + 1, 0], spans[count + 1, 1], spans[count + 1, 2] = middle, stop, depth + 1
                count += 2
        node += 1
    return feature[:count].copy(), threshold[:count].copy(), left[:count].copy(), shares[:count].copy()


@exact_kernel
def add_votes(x: Array, roots: Array, feature: Array, threshold: Array, left: Array, shares: Array, out: Array) -> None:
    """Add the result of `votes` to `out`."""
    for first in range(0, x.shape[0], ROWS_PER_BLOCK):
        for root in roots:
            for row in range(first, min(first + ROWS_PER_BLOCK, x.shape[0])):
                node = root
                while feature[node] >= 0:
                    goes_right = x[row, feature[node]] > threshold[node]
                    node = root + left[node] + goes_right
                for label in range(out.shape[1]):
                    out[row, label] += shares[node, label]


def votes(x: Array, roots: Array, feature: Array, threshold: Array, left: Array, shares: Array) -> Array:
    """The sum over trees of the `shares` in each row's leaf, shaped (rows, classes).

    The trees lie end to end in the arrays of nodes, and `roots` says where each starts.
    """
    out = np.zeros((len(x), shares.shape[-1]))
    # A read-only array, as a loaded model may have, would compile the kernel again.
    arrays = [np.require(array, None, ["C", "W"]) for array in (roots, feature, threshold, left, shares)]
    add_votes(as_rows(x), *arrays, out)
    return out
