"""Grids, images and warps. World coordinates are RAS millimetres throughout."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Box = tuple[slice, ...]


def move(matrix: Array, points: Array) -> Array:
    """Apply a 4 x 4 matrix to points whose coordinates lie along the first axis."""
    moved = np.tensordot(matrix[:3, :3], points, 1)
    return moved + matrix[:3, 3].reshape(3, *[1] * (points.ndim - 1))


def scaling(factors: Array | float, offset: Array | float = 0.0) -> Array:
    """The 4 x 4 matrix of `x * factors + offset`."""
    matrix = np.eye(4)
    matrix[range(3), range(3)] = factors
    matrix[:3, 3] = offset
    return matrix


def bounding_box(mask: Array, margin: int = 0) -> Box:
    """The smallest box that holds the mask, widened by `margin` voxels where there is room."""
    box = []
    for axis, size in enumerate(mask.shape):
        used = np.flatnonzero(mask.any(axis=tuple({0, 1, 2} - {axis})))
        box.append(slice(max(int(used[0]) - margin, 0), min(int(used[-1]) + 1 + margin, size)))
    return tuple(box)


@dataclass(frozen=True, eq=False)
class Grid:
    shape: tuple[int, ...]
    affine: Array

    @property
    def spacing_mm(self) -> Array:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_mm(self) -> float:
        """The side of a cube with one voxel's volume."""
        return float(np.cbrt(self.voxel_ml * 1000))

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    @property
    def corners(self) -> Array:
        """World positions of the eight corner voxels."""
        return move(self.affine, np.array(list(product(*[(0, n - 1) for n in self.shape]))).T)

    def points(self) -> Array:
        """World position of every voxel, shaped (3, *shape)."""
        return move(self.affine.astype(np.float32), np.indices(self.shape, np.float32))

    def matches(self, other: Grid) -> bool:
        """Whether both are one grid, but for rounding in their headers."""
        limit = 0.05 * self.spacing_mm.min()
        return self.shape == other.shape and bool(np.abs(self.corners - other.corners).max() < limit)

    def with_spacing(self, spacing_mm: Array | float) -> Grid:
        """The same field of view and axes at another voxel size."""
        factors = spacing_mm / self.spacing_mm
        old = np.array(self.shape)
        new = np.maximum(np.ceil(old / factors - 1e-3), 1).astype(int)
        offset = (old - 1) / 2 - factors * (new - 1) / 2
        return Grid(tuple(new.tolist()), self.affine @ scaling(factors, offset))

    def crop(self, box: Box) -> Grid:
        """Part of the grid; a box that reaches past the edges extends it."""
        start = np.array([side.start for side in box])
        return Grid(tuple(side.stop - side.start for side in box), self.affine @ scaling(1, start))


@dataclass(frozen=True, eq=False)
class Image:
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
        return Image(data, self.affine)

    def crop(self, box: Box) -> Image:
        return Image(np.ascontiguousarray(self.data[box]), self.grid.crop(box).affine)


@dataclass(frozen=True, eq=False)
class Warp:
    """Carries a point x of the fixed space to `matrix @ (x + shift(x))` in the moving space.

    It therefore brings images the other way. `shift` holds world millimetres, shaped (3, *grid).
    """

    matrix: Array
    shift: Image | None = None
