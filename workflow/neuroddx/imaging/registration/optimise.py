"""Affine and cubic B-spline registration by local correlation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neuroddx.core.adam import Adam
from neuroddx.core.compiled import kernel
from neuroddx.core.geometry import Array, Grid, Image, Warp, move, scaling
from neuroddx.imaging.registration.bspline import expand, lattice_over, refine
from neuroddx.imaging.registration.similarity import Similarity, Target, pack
from neuroddx.imaging.resampling import blur, positions, resample

SMALLEST_JACOBIAN = 0.25
BARRIER = 20.0
DECAY = (0.8, 0.95)  # short memories, for runs of a few dozen steps


class Level(NamedTuple):
    voxel_mm: float
    lattice_mm: float
    steps: int
    stiffness: float
    difference: float = 0.0


TEMPLATE_LEVELS = (Level(4, 20, 40, 0.3, 6), Level(4, 10, 40, 0.2, 6), Level(2, 10, 25, 0.15, 6))
ATLAS_LEVELS = (Level(4, 8, 25, 0.5, 6), Level(2, 4, 35, 0.3, 6), Level(1, 2.5, 12, 0.13, 6))


def grid_at(grid: Grid, voxel_mm: float) -> Grid:
    """The grid with larger voxels; one that is about that coarse stays as it is."""
    return grid if voxel_mm < 1.3 * grid.voxel_mm else grid.with_spacing(voxel_mm)


def at_resolution(image: Image, voxel_mm: float) -> Image:
    """The image smoothed and shrunk onto `grid_at`."""
    grid = grid_at(image.grid, voxel_mm)
    return (
        image.like(image.data.astype(np.float32, copy=False))
        if grid.matches(image.grid)
        else blur(image, 0.4 * voxel_mm, grid)
    )


class Fixed:
    """The image that others are registered to, and where it counts, kept at each resolution used."""

    def __init__(self, image: Image, weight: Array) -> None:
        self.image, self.weight = image, image.like(weight)
        self._targets: dict[float, Target] = {}

    def seen_by(self, moving: Grid, matrix: Array) -> Fixed:
        """Only where the moving scan has data. Otherwise a cut-off brain is squeezed into its field of view."""
        seen = resample(Image(np.ones(moving.shape, bool), moving.affine), self.image.grid, Warp(matrix)).data
        return Fixed(self.image, self.weight.data * seen)

    def at(self, voxel_mm: float) -> Target:
        if voxel_mm not in self._targets:
            weight = at_resolution(self.weight, voxel_mm).data
            self._targets[voxel_mm] = Target(at_resolution(self.image, voxel_mm), weight)
        return self._targets[voxel_mm]


def register_affine(
    fixed: Fixed, moving: Image, starts: Sequence[Array], voxel_mm: float, steps: int = 50
) -> list[tuple[float, Array]]:
    """From each starting matrix, the correlation and fixed-to-moving matrix reached; best first."""
    target, moving = fixed.at(voxel_mm), at_resolution(moving, voxel_mm)
    lattice = lattice_over(target.grid, 400)  # any lattice holds an affine map exactly
    similarity = Similarity(target, pack(moving.data), lattice)
    # Parameters are millimetres of movement at a brain's radius, so that one step size suits them all.
    centred = scaling(1 / 60, -target.grid.corners.mean(axis=1) / 60)
    design = np.vstack([move(centred, lattice.points()).reshape(3, -1), np.ones(np.prod(lattice.shape))])
    to_voxels = np.linalg.inv(moving.affine)
    results = []
    for start in starts:
        # Moving-voxel axes, not world axes, so that the result does not depend on the header's tilt.
        initial = (to_voxels @ start @ np.linalg.inv(centred))[:3]
        change = np.zeros((3, 4), np.float32)
        adam = Adam([change], 1e-6, DECAY)
        for step in range(steps):
            control = (initial + change) @ design
            score, gradient = similarity(control.astype(np.float32).reshape(3, *lattice.shape))
            ascent = (gradient.reshape(3, -1) @ design.T).astype(np.float32)
            adam.step([ascent], 0.25 * (1 - step / steps) ** 1.5)
        reached = np.vstack([initial + change, [0, 0, 0, 1]])
        results.append((score, moving.affine @ reached @ centred))
    return sorted(results, key=lambda result: -result[0])


@kernel
def _regularise(shift: Array, stiffness: float, ascent: Array) -> None:
    """Subtract the gradients of the diffusion penalty and of a barrier against folding.

    `shift` is in lattice cells, so differences between neighbours are the warp's derivatives.
    """
    _, nx, ny, nz = shift.shape
    sx, sy, one = ny * nz, nz, np.float32(1)
    for axis in range(3):
        u, pull = shift[axis].ravel(), ascent[axis].ravel()
        for stride, size in ((sx, nx), (sy, ny), (1, nz)):
            for start in range(0, u.size, stride * size):
                here, there = u[start:], u[start + stride :]
                for side in range(2):
                    out, push = pull[start + side * stride :], np.float32(stiffness * (1 - 2 * side))
                    for k in range(stride * (size - 1)):
                        out[k] += push * (there[k] - here[k])
    u, v, w = shift[0].ravel(), shift[1].ravel(), shift[2].ravel()
    short = np.empty(u.size - sx, np.float32)
    for sign in (1, -1):  # forward differences, then backward ones
        first = 0 if sign > 0 else sx
        ox, oy, oz, s = first + sign * sx, first + sign * sy, first + sign, np.float32(sign)
        u0, ux, uy, uz = u[first:], u[ox:], u[oy:], u[oz:]
        v0, vx, vy, vz = v[first:], v[ox:], v[oy:], v[oz:]
        w0, wx, wy, wz = w[first:], w[ox:], w[oy:], w[oz:]
        for k in range(short.size):
            a, b, c = one + s * (ux[k] - u0[k]), s * (uy[k] - u0[k]), s * (uz[k] - u0[k])
            d, e, f = s * (vx[k] - v0[k]), one + s * (vy[k] - v0[k]), s * (vz[k] - v0[k])
            g, h, i = s * (wx[k] - w0[k]), s * (wy[k] - w0[k]), one + s * (wz[k] - w0[k])
            short[k] = np.float32(SMALLEST_JACOBIAN) - (a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g))
        for k in range(short.size):
            if short[k] <= 0 or not (0 < k % nz < nz - 1 and 0 < k // nz % ny < ny - 1):
                continue
            a, b, c = one + s * (ux[k] - u0[k]), s * (uy[k] - u0[k]), s * (uz[k] - u0[k])
            d, e, f = s * (vx[k] - v0[k]), one + s * (vy[k] - v0[k]), s * (vz[k] - v0[k])
            g, h, i = s * (wx[k] - w0[k]), s * (wy[k] - w0[k]), one + s * (wz[k] - w0[k])
            cofactors = (
                (e * i - f * h, f * g - d * i, d * h - e * g),
                (c * h - b * i, a * i - c * g, b * g - a * h),
                (b * f - c * e, c * d - a * f, a * e - b * d),
            )
            push, flat = s * BARRIER * short[k], ascent.ravel()
            for axis in range(3):
                along_x, along_y, along_z = cofactors[axis]
                at = k + axis * u.size
                flat[at + ox] += push * along_x
                flat[at + oy] += push * along_y
                flat[at + oz] += push * along_z
                flat[at + first] -= push * (along_x + along_y + along_z)


def register_bspline(
    fixed: Fixed, moving: Image, start: Warp, levels: Sequence[Level], grid: Grid | None = None
) -> tuple[float, Warp]:
    """The correlation reached and the fixed-to-moving warp, its field on `grid` (the fixed image's)."""
    domain = fixed.image.grid
    axes = domain.affine[:3, :3] / domain.spacing_mm
    lattice = lattice_over(domain, levels[0].lattice_mm)
    world_shift = positions(Warp(np.eye(4), start.shift), lattice) - lattice.points()
    shift_mm = np.tensordot(np.linalg.inv(axes), world_shift, 1).astype(np.float32)
    for level in levels:
        finer = lattice_over(domain, level.lattice_mm)
        if not finer.matches(lattice):
            shift_mm, lattice = refine(shift_mm, lattice, finer, domain), finer
        target, source = fixed.at(level.voxel_mm), at_resolution(moving, level.voxel_mm)
        similarity = Similarity(target, pack(source.data), lattice, float(level.difference))
        to_voxels = (np.linalg.solve(source.affine, start.matrix) @ lattice.affine).astype(np.float32)
        rest, turn = move(to_voxels, np.indices(lattice.shape, np.float32)), to_voxels[:3, :3]
        cells = np.ascontiguousarray(shift_mm / np.float32(level.lattice_mm))
        voxel_cells = target.grid.voxel_mm / level.lattice_mm
        per_cell = turn.T * np.float32(8 * voxel_cells**3)  # a window stands for 8 voxels
        adam = Adam([cells], 0.05, DECAY)
        for step in range(level.steps):
            control = (turn @ cells.reshape(3, -1)).reshape(cells.shape)
            control += rest
            score, gradient = similarity(control)
            ascent = (per_cell @ gradient.reshape(3, -1)).reshape(cells.shape)
            _regularise(cells, float(level.stiffness), ascent)
            rate = 0.3 * voxel_cells * min(1, 2.5 * (1 - step / level.steps))
            adam.step([ascent], rate)
        shift_mm = cells * np.float32(level.lattice_mm)
    grid = grid or domain
    field = expand(np.tensordot(axes.astype(np.float32), shift_mm, 1), lattice, grid)
    return score, Warp(start.matrix, Image(field, grid.affine))
