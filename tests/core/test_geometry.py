from hypothesis import given

from imaging.random_grids import grids
from neuroddx.core.geometry import Grid, scaling


@given(grids())
def test_origins_that_differ_by_rounding_are_one_grid(grid):
    assert grid.matches(Grid(grid.shape, scaling(1, 0.005) @ grid.affine))
    assert not grid.matches(Grid(grid.shape, scaling(1, 0.5) @ grid.affine))
