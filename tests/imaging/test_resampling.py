import numpy as np
import pytest
from hypothesis import given
from scipy import ndimage

from imaging.random_grids import grids, ramp
from neuroddx.core.geometry import Grid, Image, Warp, scaling
from neuroddx.imaging.preprocess.conform import working_grid
from neuroddx.imaging.resampling import compose, invert, jacobian, positions, resample
from neuroddx.simulation.heads import random_pose, smooth_noise


@given(grids())
def test_resampling_keeps_world_positions(grid):
    inner = working_grid(grid.crop(tuple(slice(3, n - 3) for n in grid.shape)), 1.0)
    assert np.allclose(resample(ramp(grid), inner).data, ramp(inner).data, atol=0.01)


def test_interpolation_equals_scipy():
    rng = np.random.default_rng(0)
    image, matrix = Image(rng.random((20, 20, 20), np.float32), np.eye(4)), random_pose(rng, 5, 1)
    theirs = ndimage.affine_transform(image.data, matrix, order=1, mode="nearest")
    assert np.allclose(resample(image, image.grid, Warp(matrix), extend=True).data, theirs, atol=1e-4)


def test_labels_are_never_blended():
    labels = Image(np.random.default_rng(0).choice(np.array([0, 7, 200], np.uint8), (12, 12, 12)), np.eye(4))
    assert set(np.unique(resample(labels, labels.grid.with_spacing(0.7)).data)) == {0, 7, 200}


def test_a_warp_followed_by_its_inverse_moves_nothing():
    rng, grid = np.random.default_rng(0), Grid((40, 40, 40), scaling(2, -40))
    warp = Warp(random_pose(rng, 4, 2) @ scaling(1.1), Image(1.5 * smooth_noise(grid, 25, rng, 3), grid.affine))
    inner = grid.crop((slice(10, 30),) * 3)
    assert np.abs(positions(compose(warp, invert(warp, grid), grid), inner) - inner.points()).max() < 0.1


def test_the_jacobian_of_a_stretch_is_its_volume():
    grid = Grid((8, 8, 8), scaling(2))
    assert jacobian(Warp(scaling(2), Image(0.1 * grid.points(), grid.affine))).data == pytest.approx(8 * 1.1**3, 1e-4)
