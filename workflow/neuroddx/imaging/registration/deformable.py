"""Deformable registration: a cubic B-spline that maximises local correlation, fitted from coarse to fine."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neuroddx.core.adam import Adam
from neuroddx.core.compiled import kernel
from neuroddx.core.geometry import Array, Grid, Image, Warp, transform_points
from neuroddx.imaging.registration.affine import ADAM_BETAS
from neuroddx.imaging.registration.bspline import expand, lattice_over, refine
from neuroddx.imaging.registration.resolution import FixedImage, at_resolution
from neuroddx.imaging.registration.similarity import VOXELS_PER_BLOCK, LocalCorrelation, pack_corners
from neuroddx.imaging.resampling import positions

# The barrier against folding acts where local volume shrinks below this share, with this weight.
MIN_JACOBIAN = 0.25
BARRIER_WEIGHT = 20.0
STEP_VOXELS = 0.3  # Adam's rate: about how far a control point moves in one step
SLOWDOWN = 2.5  # the rate falls linearly to zero over the last 1 / SLOWDOWN of a level's steps
ADAM_EPSILON = 0.05  # large, so that control points with only a faint gradient hardly move


class Level(NamedTuple):
    """One stage of a coarse-to-fine registration."""

    voxel_mm: float  # of both images
    lattice_mm: float  # between control points
    steps: int
    stiffness: float  # the weight of the diffusion penalty
    difference_weight: float = 0.0  # of squared differences, for images on one intensity scale


TEMPLATE_LEVELS = (
    Level(voxel_mm=4, lattice_mm=20, steps=40, stiffness=0.3, difference_weight=6),
    Level(voxel_mm=4, lattice_mm=10, steps=40, stiffness=0.2, difference_weight=6),
    Level(voxel_mm=2, lattice_mm=10, steps=25, stiffness=0.15, difference_weight=6),
)
# Tuned on the 15 training brains of docs/benchmarks.md.
ATLAS_LEVELS = (
    Level(voxel_mm=4, lattice_mm=8, steps=25, stiffness=0.5, difference_weight=6),
    Level(voxel_mm=2, lattice_mm=4, steps=35, stiffness=0.3, difference_weight=6),
    Level(voxel_mm=1, lattice_mm=2.5, steps=12, stiffness=0.13, difference_weight=6),
)


class DeformableFit(NamedTuple):
    match: float  # the mean local correlation at the last step
    warp: Warp  # from the fixed space to the moving one


@kernel
def _regularise(shift: Array, stiffness: float, ascent: Array) -> None:
    """Subtract from `ascent` the gradients of the diffusion penalty and of a barrier against folding.

    Both arrays are (3, *lattice.shape). `shift` is in lattice cells, so differences between neighbours are the
    warp's derivatives.
    """
    _, nx, ny, nz = shift.shape
    sx, sy, one = ny * nz, nz, np.float32(1)  # sx and sy are the strides of the flattened lattice
    # Diffusion: along each axis, every two neighbours are pulled towards each other's shift.
    for axis in range(3):
        u, pull = shift[axis].ravel(), ascent[axis].ravel()
        for stride, size in ((sx, nx), (sy, ny), (1, nz)):
            for start in range(0, u.size, stride * size):
                here, there = u[start:], u[start + stride :]
                for side in range(2):
                    out, push = pull[start + side * stride :], np.float32(stiffness * (1 - 2 * side))
                    for k in range(stride * (size - 1)):
                        out[k] += push * (there[k] - here[k])
    # The barrier: half the squared shortfall of the Jacobian determinant, where it is under MIN_JACOBIAN.
    # The Jacobian matrix is [[a, b, c], [d, e, f], [g, h, i]], and the determinant's gradient is its cofactors.
    u, v, w = shift[0].ravel(), shift[1].ravel(), shift[2].ravel()
    shortfall = np.empty(u.size - sx, np.float32)
    for sign in (1, -1):  # forward differences, then backward ones
        first = 0 if sign > 0 else sx
        ox, oy, oz, s = first + sign * sx, first + sign * sy, first + sign, np.float32(sign)
        u0, ux, uy, uz = u[first:], u[ox:], u[oy:], u[oz:]
        v0, vx, vy, vz = v[first:], v[ox:], v[oy:], v[oz:]
        w0, wx, wy, wz = w[first:], w[ox:], w[oy:], w[oz:]
        for k in range(shortfall.size):
            a, b, c = one + s * (ux[k] - u0[k]), s * (uy[k] - u0[k]), s * (uz[k] - u0[k])
            d, e, f = s * (vx[k] - v0[k]), one + s * (vy[k] - v0[k]), s * (vz[k] - v0[k])
            g, h, i = s * (wx[k] - w0[k]), s * (wy[k] - w0[k]), one + s * (wz[k] - w0[k])
            shortfall[k] = np.float32(MIN_JACOBIAN) - (a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g))
        for k in range(shortfall.size):
            if shortfall[k] <= 0 or not (0 < k % nz < nz - 1 and 0 < k // nz % ny < ny - 1):
                continue
            a, b, c = one + s * (ux[k] - u0[k]), s * (uy[k] - u0[k]), s * (uz[k] - u0[k])
            d, e, f = s * (vx[k] - v0[k]), one + s * (vy[k] - v0[k]), s * (vz[k] - v0[k])
            g, h, i = s * (wx[k] - w0[k]), s * (wy[k] - w0[k]), one + s * (wz[k] - w0[k])
            cofactors = (
                (e * i - f * h, f * g - d * i, d * h - e * g),
                (c * h - b * i, a * i - c * g, b * g - a * h),
                (b * f - c * e, c * d - a * f, a * e - b * d),
            )
            push, flat = s * BARRIER_WEIGHT * shortfall[k], ascent.ravel()
            for axis in range(3):
                along_x, along_y, along_z = cofactors[axis]
                at = k + axis * u.size
                flat[at + ox] += push * along_x
                flat[at + oy] += push * along_y
                flat[at + oz] += push * along_z
                flat[at + first] -= push * (along_x + along_y + along_z)


def _fit_level(
    fixed: FixedImage, moving: Image, matrix: Array, shift_mm: Array, lattice: Grid, level: Level
) -> tuple[float, Array]:
    """Gradient ascent at one level. Returns the correlation and the new `shift_mm`.

    `shift_mm` holds the control points' shifts along the lattice's axes, shaped (3, *lattice.shape).
    """
    target = fixed.at(level.voxel_mm)
    moving = at_resolution(moving, level.voxel_mm)
    correlation = LocalCorrelation(target, pack_corners(moving.data), lattice, float(level.difference_weight))

    # The parameters are shifts in lattice cells, but the correlation takes positions in moving voxels.
    lattice_to_voxels = (np.linalg.solve(moving.affine, matrix) @ lattice.affine).astype(np.float32)
    cells_to_voxels = lattice_to_voxels[:3, :3]
    unshifted = transform_points(lattice_to_voxels, np.indices(lattice.shape, np.float32))
    shift_cells = np.ascontiguousarray(shift_mm / np.float32(level.lattice_mm))
    cells_per_voxel = target.grid.voxel_mm / level.lattice_mm
    # Dividing by the windows in a cell gives `stiffness` the same meaning at every level.
    gradient_to_cells = cells_to_voxels.T * np.float32(VOXELS_PER_BLOCK * cells_per_voxel**3)

    adam = Adam([shift_cells], ADAM_EPSILON, ADAM_BETAS)
    for step in range(level.steps):
        control = (cells_to_voxels @ shift_cells.reshape(3, -1)).reshape(shift_cells.shape)
        control += unshifted
        match, gradient = correlation(control)
        ascent = (gradient_to_cells @ gradient.reshape(3, -1)).reshape(shift_cells.shape)
        _regularise(shift_cells, float(level.stiffness), ascent)
        rate = STEP_VOXELS * cells_per_voxel * min(1, SLOWDOWN * (1 - step / level.steps))
        adam.step([ascent], rate)
    return match, shift_cells * np.float32(level.lattice_mm)


def register_bspline(
    fixed: FixedImage, moving: Image, start: Warp, levels: Sequence[Level], grid: Grid | None = None
) -> DeformableFit:
    """Improve the field of the fixed-to-moving warp `start`, and keep its matrix.

    The result's field lies on `grid`, which must share the fixed image's axes and is by default its grid.
    """
    domain = fixed.image.grid
    axes = domain.affine[:3, :3] / domain.spacing_mm
    lattice = lattice_over(domain, levels[0].lattice_mm)
    world_shift_mm = positions(Warp(np.eye(4), start.shift), lattice) - lattice.points()
    shift_mm = np.tensordot(np.linalg.inv(axes), world_shift_mm, 1).astype(np.float32)
    for level in levels:
        finer = lattice_over(domain, level.lattice_mm)
        if not finer.matches(lattice):
            shift_mm = refine(shift_mm, lattice, finer, domain)
            lattice = finer
        match, shift_mm = _fit_level(fixed, moving, start.matrix, shift_mm, lattice, level)
    if grid is None:
        grid = domain
    field = expand(np.tensordot(axes.astype(np.float32), shift_mm, 1), lattice, grid)
    return DeformableFit(match, Warp(start.matrix, Image(field, grid.affine)))
