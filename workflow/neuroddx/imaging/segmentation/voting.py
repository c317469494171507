"""Candidate labels, and the atlases' votes for them, at the voxels where atlases disagree."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from neuroddx.core.compiled import kernel
from neuroddx.core.geometry import Array
from neuroddx.core.parallel import chunks, thread_map

CANDIDATES = 4
MARGIN = 6  # volumes are padded by a patch's reach plus the search's
BLOCK = 28
_BALL = np.array(sorted(product(range(-2, 3), repeat=3), key=lambda step: np.square(step).sum()))
_SHELLS = (7, 19, 27, 33, 57, 81)


@dataclass(frozen=True)
class Ballot:
    """All arrays but `labels` and `row` have one row a disputed voxel, then one column a candidate."""

    labels: Array  # the padded volume of leading labels
    row: Array  # each voxel's row, or -1
    voxels: Array
    candidates: Array
    plain: Array  # share of atlases that give the candidate here
    nearby: Array  # the same, smoothed; zero marks an unused column

    def steps(self, offsets: Array) -> Array:
        return _flat(offsets, self.labels.shape)


def pad(volume: Array) -> Array:
    return np.pad(volume, [(0, 0)] * (volume.ndim - 3) + [(MARGIN, MARGIN)] * 3, mode="edge")


def unpad(volume: Array) -> Array:
    return volume[(slice(MARGIN, -MARGIN),) * 3]


def ball(count: int) -> Array:
    """Whole shells of the voxel offsets nearest the origin, about `count` of them."""
    return _BALL[: min(_SHELLS, key=lambda size: abs(size - count))]


def _flat(offsets: Array, shape: tuple[int, ...]) -> Array:
    return offsets @ np.array([shape[1] * shape[2], shape[2], 1])


@kernel
def _tally(
    labels: Array, voxels: Array, steps: Array, weights: Array, names: Array, plain: Array, nearby: Array
) -> None:
    near, here, seen = np.zeros(256, np.float32), np.zeros(256, np.float32), np.zeros(257, np.uint8)
    for row in range(voxels.size):
        count = 0
        for atlas in range(labels.shape[0]):
            here[labels[atlas, voxels[row]]] += 1
            for k in range(steps.size):
                label = labels[atlas, voxels[row] + steps[k]]
                seen[count] = label
                count += near[label] == 0
                near[label] += weights[k]
        for column in range(names.shape[1]):
            best = seen[0]
            for k in range(1, count):
                if near[seen[k]] > near[best]:
                    best = seen[k]
            names[row, column], nearby[row, column] = best, near[best]
            plain[row, column] = here[best] / labels.shape[0]
            near[best] = here[best] = 0
        for k in range(count):
            near[seen[k]] = here[seen[k]] = 0


def nominate(labels: Array, mask: Array) -> Ballot:
    """The leading labels in and round each masked voxel of padded maps. Fewer atlases look further."""
    offsets = ball(160 // len(labels))
    weights = np.exp(-np.square(offsets).sum(axis=1) / 3).astype(np.float32)
    weights /= weights.sum() * len(labels)
    voxels, flat = np.flatnonzero(mask), labels.reshape(len(labels), -1)
    names = np.zeros((len(voxels), CANDIDATES), np.uint8)
    plain, nearby = np.zeros((2, *names.shape), np.float32)
    steps = _flat(offsets, mask.shape)
    thread_map(
        lambda p: _tally(flat, voxels[p], steps, weights, names[p], plain[p], nearby[p]), chunks(len(voxels), 50_000)
    )
    leading, row = np.zeros(mask.shape, np.uint8), np.full(mask.shape, -1, np.int32)
    leading.ravel()[voxels] = names[:, 0]
    disputed = nearby[:, 0] < 0.985
    row.ravel()[voxels[disputed]] = np.arange(np.count_nonzero(disputed))
    return Ballot(leading, row, voxels[disputed], names[disputed], plain[disputed], nearby[disputed])


@kernel
def _box(source: Array, side: int, gap: int, spare: Array, out: Array) -> None:
    """Means over 3 x 3 x 3 points `gap` apart in a flattened cube, stored at the first point."""
    for step, before, after in ((gap, source, out), (gap * side, out, spare), (gap * side * side, spare, out)):
        a, b, c = before, before[step:], before[2 * step :]
        for k in range(c.size):
            after[k] = np.float32(1 / 3) * (a[k] + b[k] + c[k])


@kernel
def _vote(
    own: Array, images: Array, labels: Array, steps: Array, at: Array, names: Array, floor: float, votes: Array
) -> None:
    side, n = own.shape[0], at.size
    diagonal = side * side + side + 1
    first = 2 * diagonal  # leaves room for the search
    fixed = own.ravel()[first:-first]
    squares, spare = np.zeros(fixed.size, np.float32), np.zeros(fixed.size, np.float32)
    small, large = np.zeros(fixed.size, np.float32), np.zeros(fixed.size, np.float32)
    at_small, at_large = (at - first - diagonal).astype(np.uint32), (at - first - 3 * diagonal).astype(np.uint32)
    at_label = (at - first).astype(np.uint32)
    sharp, broad, said = np.empty(n, np.float32), np.empty(n, np.float32), np.empty(n, np.uint8)
    least = np.float32(floor)
    for atlas in range(images.shape[0]):
        for step in steps:
            moving, named = images[atlas].ravel()[first + step :], labels[atlas].ravel()[first + step :]
            for k in range(fixed.size):
                difference = np.float32(fixed[k]) - np.float32(moving[k])
                squares[k] = difference * difference
            _box(squares, side, 1, spare, small)
            _box(small, side, 2, spare, large)
            for k in range(n):
                sharp[k], broad[k], said[k] = small[at_small[k]], large[at_large[k]], named[at_label[k]]
            for k in range(n):
                a, b = (
                    least / (least + sharp[k]),
                    least / (least + np.float32(0.8) * broad[k] + np.float32(0.2) * sharp[k]),
                )
                sharp[k], broad[k] = a * a * a, (b * b * b) * (b * b)
            for column in range(names.shape[0] + 1):
                name, total = names[column % names.shape[0]], column == names.shape[0]
                to_sharp, to_broad = votes[0, column], votes[1, column]
                for k in range(n):
                    agrees = np.float32(total | (said[k] == name[k]))
                    to_sharp[k] += agrees * sharp[k]
                    to_broad[k] += agrees * broad[k]


def patch_votes(ballot: Ballot, own: Array, images: Array, labels: Array) -> tuple[Array, Array]:
    """Votes weighted by patch likeness, with a small search, for patches 3 and 7 voxels wide.

    Takes padded byte volumes. Returns shares (2, rows, candidates) and the log mean weight (2, rows).
    """
    side = BLOCK + 2 * MARGIN
    steps = _flat(ball(400 // len(images)), (side,) * 3)
    shares, match = np.zeros((2, *ballot.plain.shape), np.float32), np.zeros((2, len(ballot.voxels)), np.float32)

    def block(corner: tuple[int, ...]) -> None:
        def cube(volume: Array) -> Array:
            x, y, z = corner
            part = volume[..., x : x + side, y : y + side, z : z + side]
            return np.pad(part, [(0, 0)] * (part.ndim - 3) + [(0, side - n) for n in part.shape[-3:]])

        rows = ballot.row[tuple(slice(start + MARGIN, start + MARGIN + BLOCK) for start in corner)]
        at, rows = _flat(np.argwhere(rows >= 0) + MARGIN, (side,) * 3), rows[rows >= 0]
        if rows.size:
            votes = np.zeros((2, CANDIDATES + 1, rows.size), np.float32)
            _vote(cube(own), cube(images), cube(labels), steps, at, ballot.candidates[rows].T.copy(), 20.0, votes)
            shares[:, rows] = (votes[:, :-1] / votes[:, -1:]).transpose(0, 2, 1)
            match[:, rows] = np.log(votes[:, -1] / (len(images) * len(steps)))

    thread_map(block, product(*(range(0, n - 2 * MARGIN, BLOCK) for n in own.shape)))
    return shares * (ballot.nearby > 0), match


@kernel
def _support(
    labels: Array, row: Array, names: Array, belief: Array, voxels: Array, steps: Array, table: Array, out: Array
) -> None:
    for k in range(voxels.size):
        own = names[row[voxels[k]]]
        for step in steps:
            other = row[voxels[k] + step]
            for column in range(own.size):
                likes = table[own[column]]
                if other < 0:
                    out[k, column] += likes[labels[voxels[k] + step]]
                else:
                    for theirs in range(own.size):
                        out[k, column] += likes[names[other, theirs]] * belief[other, theirs]


def support(ballot: Ballot, belief: Array, table: Array, reach: int = 1) -> Array:
    """For each candidate, the mean of `table[candidate, label]` over six neighbours' believed labels."""
    out, steps = np.zeros(belief.shape, np.float32), ballot.steps(reach * _BALL[1:7])
    shared = ballot.labels.ravel(), ballot.row.ravel(), ballot.candidates, np.ascontiguousarray(belief, np.float32)
    thread_map(lambda part: _support(*shared, ballot.voxels[part], steps, table, out[part]), chunks(len(out), 50_000))
    return out / 6
