"""Cubic B-spline control lattices (Rueckert 1999). A lattice is a `Grid` whose voxels are control points."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array, Grid
from neuroddx.imaging.resampling import along_axes

REFINEMENT_SMOOTHING = 1e-3  # a slight penalty on differences, which fixes the outer points that few voxels reach


def lattice_over(grid: Grid, spacing_mm: float) -> Grid:
    """Control points that share the grid's axes and reach two points past it, so that they define every voxel."""
    inner = grid.with_spacing(spacing_mm)
    return inner.crop(tuple(slice(-2, size + 2) for size in inner.shape))


@dataclass(frozen=True)
class Basis:
    """The spline along one axis, where each voxel depends on four consecutive control points."""

    first: Array  # (voxels,): the first of the four
    weights: Array  # (voxels, 4)
    control_count: int

    @property
    def matrix(self) -> Array:
        """The weights as a dense (voxels, control points) matrix."""
        dense = np.zeros((len(self.first), self.control_count), np.float32)
        np.put_along_axis(dense, self.first[:, None] + np.arange(4), self.weights, axis=1)
        return dense


def bases(lattice: Grid, grid: Grid) -> list[Basis]:
    """The basis along each axis of a grid that shares the lattice's axes."""
    grid_to_lattice = np.linalg.solve(lattice.affine, grid.affine)
    result = []
    for axis, (voxel_count, control_count) in enumerate(zip(grid.shape, lattice.shape, strict=True)):
        position = np.arange(voxel_count) * grid_to_lattice[axis, axis] + grid_to_lattice[axis, 3]
        position = np.clip(position, 1, control_count - 2.0001)  # so that all four control points exist
        t = position % 1
        cubics = [(1 - t) ** 3, 3 * t**3 - 6 * t**2 + 4, -3 * t**3 + 3 * t**2 + 3 * t + 1, t**3]
        weights = (np.stack(cubics, 1) / 6).astype(np.float32)
        result.append(Basis(position.astype(np.int64) - 1, weights, control_count))
    return result


def expand(control: Array, lattice: Grid, grid: Grid) -> Array:
    """The spline's value at every voxel: from (..., *lattice.shape) to (..., *grid.shape)."""
    return along_axes(control, [basis.matrix for basis in bases(lattice, grid)])


def refine(control: Array, lattice: Grid, finer: Grid, grid: Grid) -> Array:
    """Control values on the `finer` lattice that give the same field over `grid`, by least squares."""
    matrices = []
    for old, new in zip(bases(lattice, grid), bases(finer, grid), strict=True):
        design = new.matrix.astype(float)
        differences = np.diff(np.eye(new.control_count), axis=0)
        normal = design.T @ design + REFINEMENT_SMOOTHING * differences.T @ differences
        matrices.append(np.linalg.solve(normal, design.T @ old.matrix))
    return along_axes(control, matrices)
