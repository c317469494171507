"""Affine registration: twelve parameters that maximise local correlation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neuroddx.core.adam import Adam
from neuroddx.core.geometry import Array, Image, scaling, transform_points
from neuroddx.imaging.registration.bspline import lattice_over
from neuroddx.imaging.registration.resolution import FixedImage, at_resolution
from neuroddx.imaging.registration.similarity import LocalCorrelation, pack_corners

BRAIN_RADIUS_MM = 60  # each parameter is the movement that it causes at this radius, so one rate suits them all
LATTICE_MM = 400  # any B-spline lattice holds an affine map exactly, and a coarse one is cheapest
STEP_VOXELS = 0.25  # Adam's first rate, in moving voxels
RATE_POWER = 1.5  # the rate falls as this power of the share of steps that remain
ADAM_EPSILON = 1e-6
ADAM_BETAS = (0.8, 0.95)  # short memories, for runs of a few dozen steps


class AffineFit(NamedTuple):
    match: float  # the mean local correlation at the last step
    matrix: Array  # 4 x 4, from the fixed space to the moving one


def register_affine(
    fixed: FixedImage, moving: Image, starts: Sequence[Array], voxel_mm: float, steps: int = 50
) -> list[AffineFit]:
    """Gradient ascent from each fixed-to-moving matrix in `starts`, at one resolution. The best fit comes first."""
    target = fixed.at(voxel_mm)
    moving = at_resolution(moving, voxel_mm)
    lattice = lattice_over(target.grid, LATTICE_MM)
    correlation = LocalCorrelation(target, pack_corners(moving.data), lattice)

    # The parameters are a 3 x 4 matrix from centred fixed coordinates to moving voxels. Using the moving image's own
    # axes keeps the result independent of any tilt in its header.
    world_to_centred = scaling(1 / BRAIN_RADIUS_MM, -target.grid.corners.mean(axis=1) / BRAIN_RADIUS_MM)
    world_to_voxels = np.linalg.inv(moving.affine)
    control_points = transform_points(world_to_centred, lattice.points()).reshape(3, -1)
    design = np.vstack([control_points, np.ones(np.prod(lattice.shape))])

    fits = []
    for start in starts:
        initial = (world_to_voxels @ start @ np.linalg.inv(world_to_centred))[:3]
        change = np.zeros((3, 4), np.float32)
        adam = Adam([change], ADAM_EPSILON, ADAM_BETAS)
        for step in range(steps):
            control = (initial + change) @ design
            match, gradient = correlation(control.astype(np.float32).reshape(3, *lattice.shape))
            ascent = (gradient.reshape(3, -1) @ design.T).astype(np.float32)
            adam.step([ascent], STEP_VOXELS * (1 - step / steps) ** RATE_POWER)
        centred_to_voxels = np.vstack([initial + change, [0, 0, 0, 1]])
        fits.append(AffineFit(match, moving.affine @ centred_to_voxels @ world_to_centred))
    return sorted(fits, key=lambda fit: -fit.match)
