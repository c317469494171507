import numpy as np
from hypothesis import given

from imaging.random_grids import grids, ramp
from neuroddx.imaging.preprocess.conform import reorient


@given(grids())
def test_reorienting_moves_no_voxel_in_the_world(grid):
    turned = reorient(ramp(grid))
    assert np.allclose(turned.data, ramp(turned.grid).data, atol=0.01)
    assert np.linalg.det(turned.affine) > 0
