"""The first step of fusion: the few labels worth considering at each voxel where the atlases disagree.

Fusion works on volumes padded by `MARGIN`, so that a neighbour is always a fixed step away in the flattened array.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from neuroddx.core.compiled import kernel
from neuroddx.core.geometry import Array
from neuroddx.core.parallel import chunks, thread_map

MARGIN = 6  # voxels: enough for a patch's reach plus the search's
VOXELS_PER_TASK = 50_000  # that one thread takes at a time

# Fusion's settings were tuned on the 15 training brains of docs/benchmarks.md.
CANDIDATE_COUNT = 4
VOTES_PER_VOXEL = 160  # atlases times neighbours, roughly: with fewer atlases the neighbourhood is wider
NEIGHBOUR_FALLOFF = 3  # a neighbour d voxels away has weight exp(-d ** 2 / NEIGHBOUR_FALLOFF)
SETTLED_SHARE = 0.985  # a voxel whose leading label has this local share is not disputed

_OFFSETS_BY_DISTANCE = np.array(sorted(product(range(-2, 3), repeat=3), key=lambda step: np.square(step).sum()))
_BALL_SIZES = (7, 19, 27, 33, 57, 81)  # the counts at which those offsets form a symmetric ball
FACE_NEIGHBOURS = _OFFSETS_BY_DISTANCE[1:7]


@dataclass(frozen=True)
class CandidateLabels:
    """The disputed voxels, one a row, with their candidates, one a column and the likeliest first."""

    leading: Array  # a padded volume: the likeliest code at every voxel, disputed or not
    row: Array  # a padded volume: each voxel's row, or -1 if it is not disputed
    voxels: Array  # (rows,): flat indices into the padded volume
    codes: Array  # (rows, CANDIDATE_COUNT): region codes
    vote_share: Array  # (rows, CANDIDATE_COUNT): the share of atlases that give the candidate at this voxel
    local_share: Array  # (rows, CANDIDATE_COUNT): the same, smoothed over the neighbourhood

    @property
    def used(self) -> Array:
        """Which columns hold a real candidate. Many voxels have fewer than `CANDIDATE_COUNT`."""
        return self.local_share > 0


def pad(volume: Array) -> Array:
    """Extend the last three axes by `MARGIN` copies of their edges."""
    return np.pad(volume, [(0, 0)] * (volume.ndim - 3) + [(MARGIN, MARGIN)] * 3, mode="edge")


def unpad(volume: Array) -> Array:
    return volume[MARGIN:-MARGIN, MARGIN:-MARGIN, MARGIN:-MARGIN]


def ball(count: int) -> Array:
    """About `count` voxel offsets that form a ball round the origin, shaped (offsets, 3)."""
    size = min(_BALL_SIZES, key=lambda size: abs(size - count))
    return _OFFSETS_BY_DISTANCE[:size]


def flat_offsets(offsets: Array, shape: tuple[int, ...]) -> Array:
    """Voxel offsets (n, 3) as steps in a flattened volume of this shape."""
    return offsets @ np.array([shape[1] * shape[2], shape[2], 1])


@kernel
def _tally(
    labels: Array, voxels: Array, steps: Array, weights: Array, codes: Array, vote_share: Array, local_share: Array
) -> None:
    """Fill the last three arrays, as in `CandidateLabels`, from `labels` (atlases, flat voxels).

    The neighbourhood is the flat offsets `steps`, with their `weights`.
    """
    # By code: the weighted votes near this voxel, and the plain votes at it. `seen` lists the codes that have any.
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
        for column in range(codes.shape[1]):
            best = seen[0]
            for k in range(1, count):
                if near[seen[k]] > near[best]:
                    best = seen[k]
            codes[row, column], local_share[row, column] = best, near[best]
            vote_share[row, column] = here[best] / labels.shape[0]
            near[best] = here[best] = 0  # so that the next column takes the runner-up
        for k in range(count):
            near[seen[k]] = here[seen[k]] = 0


def find_candidates(labels: Array, mask: Array) -> CandidateLabels:
    """The commonest labels in and round each voxel of `mask`. It and `labels` (atlases, x, y, z) are padded."""
    atlas_count = len(labels)
    offsets = ball(VOTES_PER_VOXEL // atlas_count)
    steps = flat_offsets(offsets, mask.shape)
    weights = np.exp(-np.square(offsets).sum(axis=1) / NEIGHBOUR_FALLOFF).astype(np.float32)
    weights /= weights.sum() * atlas_count

    voxels = np.flatnonzero(mask)
    flat_labels = labels.reshape(atlas_count, -1)
    codes = np.zeros((len(voxels), CANDIDATE_COUNT), np.uint8)
    vote_share, local_share = np.zeros((2, *codes.shape), np.float32)

    def tally(part: slice) -> None:
        _tally(flat_labels, voxels[part], steps, weights, codes[part], vote_share[part], local_share[part])

    thread_map(tally, chunks(len(voxels), VOXELS_PER_TASK))

    leading = np.zeros(mask.shape, np.uint8)
    leading.ravel()[voxels] = codes[:, 0]
    disputed = local_share[:, 0] < SETTLED_SHARE
    row = np.full(mask.shape, -1, np.int32)
    row.ravel()[voxels[disputed]] = np.arange(np.count_nonzero(disputed))
    return CandidateLabels(leading, row, voxels[disputed], codes[disputed], vote_share[disputed], local_share[disputed])


def likeliest_labels(candidates: CandidateLabels, probabilities: Array) -> Array:
    """The unpadded label map in which each disputed voxel takes its most probable candidate."""
    labels = candidates.leading.copy()
    rows = np.arange(len(probabilities))
    labels.ravel()[candidates.voxels] = candidates.codes[rows, probabilities.argmax(axis=1)]
    return unpad(labels)


@kernel
def _sum_over_neighbours(
    labels: Array, row: Array, codes: Array, probabilities: Array, voxels: Array, steps: Array, table: Array, out: Array
) -> None:
    """Add to `out` (voxels, candidates) the expected `table[candidate, label]` of each neighbour at `steps`."""
    for k in range(voxels.size):
        candidates = codes[row[voxels[k]]]
        for step in steps:
            other = row[voxels[k] + step]
            for column in range(candidates.size):
                rewards = table[candidates[column]]
                if other < 0:  # undisputed, so its label is certain
                    out[k, column] += rewards[labels[voxels[k] + step]]
                else:
                    for other_column in range(candidates.size):
                        out[k, column] += rewards[codes[other, other_column]] * probabilities[other, other_column]


def neighbour_support(candidates: CandidateLabels, probabilities: Array, table: Array, reach: int = 1) -> Array:
    """For each candidate, the mean of `table[candidate, label]` over six neighbours that lie `reach` voxels away.

    A disputed neighbour's labels count by their `probabilities`. Those and the result are (rows, CANDIDATE_COUNT).
    """
    leading = candidates.leading.ravel()
    row = candidates.row.ravel()
    probabilities = np.ascontiguousarray(probabilities, np.float32)
    steps = flat_offsets(reach * FACE_NEIGHBOURS, candidates.leading.shape)
    total = np.zeros(probabilities.shape, np.float32)

    def add(part: slice) -> None:
        voxels = candidates.voxels[part]
        _sum_over_neighbours(leading, row, candidates.codes, probabilities, voxels, steps, table, total[part])

    thread_map(add, chunks(len(total), VOXELS_PER_TASK))
    return total / len(steps)
