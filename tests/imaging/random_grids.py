"""Random grids for property tests."""

import numpy as np
from hypothesis import strategies as st

from neuroddx.core.geometry import Grid, Image, scaling
from neuroddx.simulation.heads import random_pose


@st.composite
def grids(draw):
    """Any orientation, handedness, spacing and origin."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    spacing = rng.uniform(0.4, 4, 3) * rng.choice([-1, 1], 3)
    return Grid(tuple(rng.integers(9, 16, 3).tolist()), random_pose(rng, 120, 300) @ scaling(spacing))


def ramp(grid):
    """An image whose value is a known function of world position."""
    return Image(np.tensordot([1, -2, 3], grid.points(), 1).astype(np.float32), grid.affine)
