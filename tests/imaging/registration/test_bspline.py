import numpy as np
from hypothesis import given

from imaging.random_grids import grids
from neuroddx.imaging.registration.bspline import expand, lattice_over, refine


@given(grids())
def test_a_spline_holds_a_linear_field_on_any_lattice(grid):
    coarse, fine = lattice_over(grid, 12), lattice_over(grid, 6)
    control = coarse.points() - grid.corners.mean(axis=1).reshape(3, 1, 1, 1)
    wanted = grid.points() - grid.corners.mean(axis=1).reshape(3, 1, 1, 1)
    assert np.allclose(expand(control, coarse, grid), wanted, atol=0.01)
    assert np.allclose(expand(refine(control, coarse, fine, grid), fine, grid), wanted, atol=0.5)
