"""Images at the resolutions of a coarse-to-fine registration."""

import numpy as np

from neuroddx.core.geometry import Array, Grid, Image, Warp
from neuroddx.imaging.registration.similarity import FixedLevel
from neuroddx.imaging.resampling import blur, resample

MIN_SHRINK_FACTOR = 1.3  # a smaller change of voxel size is not worth the blur of resampling
ANTIALIAS_SIGMA = 0.4  # of the Gaussian before shrinking, in new voxels


def grid_at(grid: Grid, voxel_mm: float) -> Grid:
    """The grid with cubic voxels of this size. A grid that is about that coarse, or coarser, stays as it is."""
    if voxel_mm < MIN_SHRINK_FACTOR * grid.voxel_mm:
        return grid
    return grid.with_spacing(voxel_mm)


def at_resolution(image: Image, voxel_mm: float) -> Image:
    """The image as float32, smoothed and shrunk onto `grid_at`."""
    grid = grid_at(image.grid, voxel_mm)
    if grid.matches(image.grid):
        return image.like(image.data.astype(np.float32, copy=False))
    return blur(image, ANTIALIAS_SIGMA * voxel_mm, grid)


class FixedImage:
    """The image that others are registered to, with each voxel's weight in the score, from 0 to 1."""

    def __init__(self, image: Image, weight: Array) -> None:
        self.image = image
        self.weight = image.like(weight)
        self._levels: dict[float, FixedLevel] = {}

    def covered_by(self, moving: Grid, fixed_to_moving: Array) -> FixedImage:
        """A copy with no weight outside the moving scan's field of view.

        Without this, the whole fixed brain would be squeezed into a scan that shows only part of one.
        """
        field_of_view = Image(np.ones(moving.shape, bool), moving.affine)
        covered = resample(field_of_view, self.image.grid, Warp(fixed_to_moving)).data
        return FixedImage(self.image, self.weight.data * covered)

    def at(self, voxel_mm: float) -> FixedLevel:
        """The image and its window statistics at one resolution, computed once."""
        if voxel_mm not in self._levels:
            weight = at_resolution(self.weight, voxel_mm).data
            self._levels[voxel_mm] = FixedLevel(at_resolution(self.image, voxel_mm), weight)
        return self._levels[voxel_mm]
