"""Grids, images and warps. World coordinates are RAS millimetres throughout."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Box = tuple[slice, ...]  # a range of voxels along each axis

# Two grids are the same if their corners agree to this share of a voxel. NIfTI headers hold only float32.
SAME_GRID_TOLERANCE = 0.05


def transform_points(matrix: Array, points: Array) -> Array:
    """Apply a 4 x 4 matrix to points shaped (3, ...)."""
    moved = np.tensordot(matrix[:3, :3], points, 1)
    return moved + matrix[:3, 3].reshape(3, *[1] * (points.ndim - 1))


def scaling(factors: Array | float, offset: Array | float = 0.0) -> Array:
    """The 4 x 4 matrix of `x * factors + offset`."""
    matrix = np.eye(4)
    matrix[range(3), range(3)] = factors
    matrix[:3, 3] = offset
    return matrix


LEFT_RIGHT_FLIP = scaling(np.array([-1, 1, 1]))  # the mirror in the plane x = 0, which is a template's midline


def bounding_box(mask: Array, margin: int = 0) -> Box:
    """The smallest box that holds a non-empty 3D mask, widened by `margin` voxels where there is room."""
    box = []
    for axis, size in enumerate(mask.shape):
        other_axes = tuple({0, 1, 2} - {axis})
        occupied = np.flatnonzero(mask.any(axis=other_axes))
        start = max(int(occupied[0]) - margin, 0)
        stop = min(int(occupied[-1]) + 1 + margin, size)
        box.append(slice(start, stop))
    return tuple(box)


@dataclass(frozen=True, eq=False)
class Grid:
    """A lattice of voxels. The 4 x 4 `affine` takes voxel indices to world millimetres."""

    shape: tuple[int, ...]
    affine: Array

    @property
    def spacing_mm(self) -> Array:
        """The voxel's size along each of the three axes."""
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_mm(self) -> float:
        """The side of a cube with one voxel's volume."""
        return float(np.cbrt(self.voxel_ml * 1000))

    @property
    def voxel_ml(self) -> float:
        """The volume of one voxel."""
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    @property
    def corners(self) -> Array:
        """World positions of the eight corner voxels, shaped (3, 8)."""
        ends = [(0, size - 1) for size in self.shape]
        return transform_points(self.affine, np.array(list(product(*ends))).T)

    def points(self) -> Array:
        """World position of every voxel, shaped (3, *shape)."""
        return transform_points(self.affine.astype(np.float32), np.indices(self.shape, np.float32))

    def matches(self, other: Grid) -> bool:
        """Whether both are the same grid, apart from rounding in their headers."""
        if self.shape != other.shape:
            return False
        tolerance_mm = SAME_GRID_TOLERANCE * self.spacing_mm.min()
        return bool(np.abs(self.corners - other.corners).max() < tolerance_mm)

    def with_spacing(self, spacing_mm: Array | float) -> Grid:
        """A grid with the same centre and axes that covers this one at another voxel size."""
        factors = spacing_mm / self.spacing_mm
        old_shape = np.array(self.shape)
        new_shape = np.maximum(np.ceil(old_shape / factors - 1e-3), 1).astype(int)  # rounding must not add a voxel
        offset = (old_shape - 1) / 2 - factors * (new_shape - 1) / 2
        return Grid(tuple(new_shape.tolist()), self.affine @ scaling(factors, offset))

    def crop(self, box: Box) -> Grid:
        """Part of the grid; a box that reaches past the edges extends it."""
        start = np.array([side.start for side in box])
        shape = tuple(side.stop - side.start for side in box)
        return Grid(shape, self.affine @ scaling(1, start))


@dataclass(frozen=True, eq=False)
class Image:
    """Voxel values with their place in the world. `data` is (x, y, z), or (3, x, y, z) for a vector field."""

    data: Array
    affine: Array

    @property
    def grid(self) -> Grid:
        return Grid(self.data.shape[-3:], self.affine)

    @property
    def volume_ml(self) -> float:
        """Volume of the non-zero voxels."""
        return int(np.count_nonzero(self.data)) * self.grid.voxel_ml

    def like(self, data: Array) -> Image:
        """Other values on this image's grid."""
        return Image(data, self.affine)

    def crop(self, box: Box) -> Image:
        """Part of a scalar image, which keeps its place in the world."""
        return Image(np.ascontiguousarray(self.data[box]), self.grid.crop(box).affine)


@dataclass(frozen=True, eq=False)
class Warp:
    """Carries a point x of the fixed space to `matrix @ (x + shift(x))` in the moving space.

    A warp is named for the way it carries points. It resamples images the other way: `template_to_subject` brings a
    subject's image onto the template's grid.
    """

    matrix: Array  # 4 x 4
    shift: Image | None = None  # world millimetres, shaped (3, x, y, z); None for an affine warp
