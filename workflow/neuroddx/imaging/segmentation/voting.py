"""The second step of fusion: each atlas votes with a weight for how like the subject's its local patch is."""

from itertools import product
from typing import NamedTuple

import numpy as np

from neuroddx.core.compiled import kernel
from neuroddx.core.geometry import Array
from neuroddx.core.parallel import thread_map
from neuroddx.imaging.segmentation.candidates import CANDIDATE_COUNT, MARGIN, CandidateLabels, ball, flat_offsets

# Fusion's settings were tuned on the 15 training brains of docs/benchmarks.md.
PATCHES_PER_VOXEL = 400  # atlases times search offsets, roughly: with fewer atlases the search is wider
DIFFERENCE_FLOOR = 20.0  # a mean squared difference of bytes; much closer patches all get about the same weight

BLOCK = 28  # the side of the block of voxels that one thread takes at a time
CUBE = BLOCK + 2 * MARGIN  # the side of a block with its margins


class PatchVotes(NamedTuple):
    """The first axis of each array holds the results of sharp patches, 3 voxels wide, and broad ones, 7 wide."""

    shares: Array  # (2, rows, CANDIDATE_COUNT): each candidate's share of the weight
    log_mean_weight: Array  # (2, rows): zero if every patch matches perfectly, and lower where none does


@kernel
def _box_mean(source: Array, side: int, gap: int, spare: Array, out: Array) -> None:
    """Means over 3 x 3 x 3 points `gap` apart in a flattened cube, stored at the first point."""
    for step, before, after in ((gap, source, out), (gap * side, out, spare), (gap * side * side, spare, out)):
        a, b, c = before, before[step:], before[2 * step :]
        for k in range(c.size):
            after[k] = np.float32(1 / 3) * (a[k] + b[k] + c[k])


@kernel
def _vote(
    subject: Array, images: Array, labels: Array, steps: Array, at: Array, codes: Array, floor: float, votes: Array
) -> None:
    """Add every atlas's patch-weighted votes, at every search offset in `steps`, within one cube.

    `subject` is the cube, and `images` and `labels` are the atlases' cubes. `at` holds the flat indices of its n
    disputed voxels, and `codes` (candidates, n) their candidates. `votes` is (2, candidates + 1, n): sharp and then
    broad weights, with each one's total over all labels last.

    With d3 and d7 the mean squared differences over patches 3 and 7 voxels wide, the sharp weight is
    (floor / (floor + d3)) ** 3, and the broad one is (floor / (floor + 0.8 d7 + 0.2 d3)) ** 5.
    """
    side, n = subject.shape[0], at.size
    diagonal = side * side + side + 1
    first = 2 * diagonal  # leaves room for the search
    fixed = subject.ravel()[first:-first]
    squares, spare = np.zeros(fixed.size, np.float32), np.zeros(fixed.size, np.float32)
    small, large = np.zeros(fixed.size, np.float32), np.zeros(fixed.size, np.float32)
    # `_box_mean` stores a patch's mean at its first corner, which lies 1 or 3 diagonal steps before its centre.
    at_small, at_large = (at - first - diagonal).astype(np.uint32), (at - first - 3 * diagonal).astype(np.uint32)
    at_label = (at - first).astype(np.uint32)
    sharp, broad, atlas_code = np.empty(n, np.float32), np.empty(n, np.float32), np.empty(n, np.uint8)
    floor32 = np.float32(floor)
    for atlas in range(images.shape[0]):
        for step in steps:
            moving, moving_labels = images[atlas].ravel()[first + step :], labels[atlas].ravel()[first + step :]
            for k in range(fixed.size):
                difference = np.float32(fixed[k]) - np.float32(moving[k])
                squares[k] = difference * difference
            _box_mean(squares, side, 1, spare, small)
            _box_mean(small, side, 2, spare, large)
            for k in range(n):
                sharp[k], broad[k], atlas_code[k] = small[at_small[k]], large[at_large[k]], moving_labels[at_label[k]]
            for k in range(n):
                a, b = (
                    floor32 / (floor32 + sharp[k]),
                    floor32 / (floor32 + np.float32(0.8) * broad[k] + np.float32(0.2) * sharp[k]),
                )
                sharp[k], broad[k] = a * a * a, (b * b * b) * (b * b)
            for column in range(codes.shape[0] + 1):
                code, is_total = codes[column % codes.shape[0]], column == codes.shape[0]
                to_sharp, to_broad = votes[0, column], votes[1, column]
                for k in range(n):
                    agrees = np.float32(is_total | (atlas_code[k] == code[k]))
                    to_sharp[k] += agrees * sharp[k]
                    to_broad[k] += agrees * broad[k]


def _cube(volume: Array, corner: tuple[int, ...]) -> Array:
    """A copy of the cube at `corner` of the last three axes, filled with zeros past the volume's end."""
    x, y, z = corner
    part = volume[..., x : x + CUBE, y : y + CUBE, z : z + CUBE]
    return np.pad(part, [(0, 0)] * (part.ndim - 3) + [(0, CUBE - size) for size in part.shape[-3:]])


def patch_votes(candidates: CandidateLabels, subject: Array, images: Array, labels: Array) -> PatchVotes:
    """Votes weighted by patch similarity, with a small search round each disputed voxel.

    All volumes are padded bytes: the subject's T1 (x, y, z), and the atlases' T1s and codes (atlases, x, y, z).
    """
    cube_shape = (CUBE, CUBE, CUBE)
    steps = flat_offsets(ball(PATCHES_PER_VOXEL // len(images)), cube_shape)
    shares = np.zeros((2, *candidates.codes.shape), np.float32)
    log_mean_weight = np.zeros((2, len(candidates.voxels)), np.float32)

    def vote_in_block(corner: tuple[int, ...]) -> None:
        block_rows = candidates.row[tuple(slice(start + MARGIN, start + MARGIN + BLOCK) for start in corner)]
        disputed = block_rows >= 0
        rows = block_rows[disputed]
        if rows.size == 0:
            return
        at = flat_offsets(np.argwhere(disputed) + MARGIN, cube_shape)
        codes = candidates.codes[rows].T.copy()
        votes = np.zeros((2, CANDIDATE_COUNT + 1, rows.size), np.float32)
        cubes = [_cube(volume, corner) for volume in (subject, images, labels)]
        _vote(*cubes, steps, at, codes, DIFFERENCE_FLOOR, votes)
        totals = votes[:, -1]
        shares[:, rows] = (votes[:, :-1] / totals[:, None]).transpose(0, 2, 1)
        log_mean_weight[:, rows] = np.log(totals / (len(images) * len(steps)))

    starts = [range(0, size - 2 * MARGIN, BLOCK) for size in subject.shape]
    thread_map(vote_in_block, product(*starts))
    return PatchVotes(shares * candidates.used, log_mean_weight)
