import numpy as np
import pytest
from scipy import ndimage

from neuroddx.atlases.common import common
from neuroddx.core.geometry import Warp, scaling
from neuroddx.imaging.registration.affine import register_affine
from neuroddx.imaging.registration.bspline import expand, lattice_over
from neuroddx.imaging.registration.deformable import ATLAS_LEVELS, _regularise, register_bspline
from neuroddx.imaging.registration.resolution import FixedImage
from neuroddx.imaging.registration.similarity import LocalCorrelation, pack_corners
from neuroddx.imaging.resampling import IDENTITY, jacobian, positions, resample
from neuroddx.simulation.heads import random_pose, smooth_noise


def error_mm(fitted, true, mask):
    return np.linalg.norm(positions(fitted, mask.grid) - positions(true, mask.grid), axis=0)[mask.data].mean()


def pair(true):
    template = common().template
    mask = resample(template.mask, template.t1.grid, true)
    moved = resample(template.t1, template.t1.grid, true, extend=True)
    return FixedImage(moved, mask.data.astype(np.float32)), template.t1, mask


def test_a_known_affine_is_found():
    true = Warp(random_pose(np.random.default_rng(0), 5, 3) @ scaling(np.array([1.08, 0.97, 1.04])))
    fixed, moving, mask = pair(true)
    assert error_mm(IDENTITY, true, mask) > 4
    assert error_mm(Warp(register_affine(fixed, moving, [np.eye(4)], 4)[0][1]), true, mask) < 0.5


def test_a_known_deformation_is_found_without_folding():
    t1 = common().template.t1
    true = Warp(np.eye(4), t1.like(2 * smooth_noise(t1.grid, 25, np.random.default_rng(0), 3)))
    fixed, moving, mask = pair(true)
    fitted = register_bspline(fixed, moving, IDENTITY, ATLAS_LEVELS)[1]
    assert error_mm(IDENTITY, true, mask) > 2.5
    assert error_mm(fitted, true, mask) < 0.6
    assert jacobian(fitted).data[mask.data].min() > 0


def test_the_similarity_gradient_matches_finite_differences():
    fixed, moving, _ = pair(Warp(scaling(1, 1.3)))
    target = fixed.at(2)
    lattice = lattice_over(target.grid, 40)
    similarity = LocalCorrelation(target, pack_corners(moving.data), lattice)
    control = ((lattice.points() - moving.affine[:3, 3].reshape(3, 1, 1, 1)) / 2 + 0.2).astype(np.float32)
    assert np.allclose(expand(control, lattice, target.grid), np.indices(target.grid.shape) + 0.2, atol=0.01)
    gradient = similarity(control)[1].copy()
    slopes = []
    for axis in range(3):
        step = np.zeros_like(control)
        step[axis] = 0.05 * np.sign(gradient[axis])
        slopes.append((similarity(control + step)[0] - similarity(control - step)[0]) / 2 / np.vdot(gradient, step))
    # The score is a mean over windows and the gradient that of their sum, so the ratio is one constant.
    assert slopes[0] > 0 and slopes == pytest.approx([slopes[0]] * 3, rel=0.05)


def test_the_diffusion_penalty_pulls_along_the_laplacian():
    shift = np.random.default_rng(0).normal(0, 0.02, (3, 6, 7, 8)).astype(np.float32)  # too small for the barrier
    ascent = np.zeros_like(shift)
    _regularise(shift, 0.5, ascent)
    assert np.allclose(ascent, 0.5 * ndimage.laplace(shift, mode="nearest", axes=(1, 2, 3)), atol=1e-6)
