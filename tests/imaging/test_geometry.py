import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from neuroddx.core.geometry import Grid, Image, Warp, scaling
from neuroddx.imaging.preprocess.conform import reorient, working_grid
from neuroddx.imaging.registration.bspline import expand, lattice_over, refine
from neuroddx.imaging.resampling import compose, invert, jacobian, positions, resample
from neuroddx.simulation.heads import pose, smooth_noise


@st.composite
def grids(draw):
    """Any orientation, handedness, spacing and origin."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    spacing = rng.uniform(0.4, 4, 3) * rng.choice([-1, 1], 3)
    return Grid(tuple(rng.integers(9, 16, 3).tolist()), pose(rng, 120, 300) @ scaling(spacing))


def ramp(grid):
    """An image whose value is a known function of world position."""
    return Image(np.tensordot([1, -2, 3], grid.points(), 1).astype(np.float32), grid.affine)


@given(grids())
def test_reorienting_moves_no_voxel_in_the_world(grid):
    turned = reorient(ramp(grid))
    assert np.allclose(turned.data, ramp(turned.grid).data, atol=0.01)
    assert np.linalg.det(turned.affine) > 0


@given(grids())
def test_resampling_keeps_world_positions(grid):
    inner = working_grid(grid.crop(tuple(slice(3, n - 3) for n in grid.shape)), 1.0)
    assert np.allclose(resample(ramp(grid), inner).data, ramp(inner).data, atol=0.01)


@given(grids())
def test_a_spline_holds_a_linear_field_on_any_lattice(grid):
    coarse, fine = lattice_over(grid, 12), lattice_over(grid, 6)
    control = coarse.points() - grid.corners.mean(axis=1).reshape(3, 1, 1, 1)
    wanted = grid.points() - grid.corners.mean(axis=1).reshape(3, 1, 1, 1)
    assert np.allclose(expand(control, coarse, grid), wanted, atol=0.01)
    assert np.allclose(expand(refine(control, coarse, fine, grid), fine, grid), wanted, atol=0.5)


@given(grids())
def test_origins_that_differ_by_rounding_are_one_grid(grid):
    assert grid.matches(Grid(grid.shape, scaling(1, 0.005) @ grid.affine))
    assert not grid.matches(Grid(grid.shape, scaling(1, 0.5) @ grid.affine))


def test_interpolation_equals_scipy():
    rng = np.random.default_rng(0)
    image, matrix = Image(rng.random((20, 20, 20), np.float32), np.eye(4)), pose(rng, 5, 1)
    theirs = ndimage.affine_transform(image.data, matrix, order=1, mode="nearest")
    assert np.allclose(resample(image, image.grid, Warp(matrix), extend=True).data, theirs, atol=1e-4)


def test_labels_are_never_blended():
    labels = Image(np.random.default_rng(0).choice(np.array([0, 7, 200], np.uint8), (12, 12, 12)), np.eye(4))
    assert set(np.unique(resample(labels, labels.grid.with_spacing(0.7)).data)) == {0, 7, 200}


def test_a_warp_followed_by_its_inverse_moves_nothing():
    rng, grid = np.random.default_rng(0), Grid((40, 40, 40), scaling(2, -40))
    warp = Warp(pose(rng, 4, 2) @ scaling(1.1), Image(1.5 * smooth_noise(grid, 25, rng, 3), grid.affine))
    inner = grid.crop((slice(10, 30),) * 3)
    assert np.abs(positions(compose(warp, invert(warp, grid), grid), inner) - inner.points()).max() < 0.1


def test_the_jacobian_of_a_stretch_is_its_volume():
    grid = Grid((8, 8, 8), scaling(2))
    assert jacobian(Warp(scaling(2), Image(0.1 * grid.points(), grid.affine))).data == pytest.approx(8 * 1.1**3, 1e-4)
