"""Cubic B-spline control lattices (Rueckert 1999)."""

from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array, Grid
from neuroddx.imaging.resampling import along_axes


def lattice_over(grid: Grid, spacing_mm: float) -> Grid:
    """Control points that share the grid's axes and reach far enough past it to define every voxel."""
    inner = grid.with_spacing(spacing_mm)
    return inner.crop(tuple(slice(-2, n + 2) for n in inner.shape))


@dataclass(frozen=True)
class Basis:
    """Along one axis: the first of the four control points that reach each voxel, and their weights."""

    first: Array
    weights: Array
    controls: int

    @property
    def matrix(self) -> Array:
        dense = np.zeros((len(self.first), self.controls), np.float32)
        np.put_along_axis(dense, self.first[:, None] + np.arange(4), self.weights, axis=1)
        return dense


def bases(lattice: Grid, grid: Grid) -> list[Basis]:
    matrix = np.linalg.solve(lattice.affine, grid.affine)
    result = []
    for axis, (voxels, controls) in enumerate(zip(grid.shape, lattice.shape, strict=True)):
        position = np.clip(np.arange(voxels) * matrix[axis, axis] + matrix[axis, 3], 1, controls - 2.0001)
        t = position % 1
        cubics = [(1 - t) ** 3, 3 * t**3 - 6 * t**2 + 4, -3 * t**3 + 3 * t**2 + 3 * t + 1, t**3]
        result.append(Basis(position.astype(np.int64) - 1, (np.stack(cubics, 1) / 6).astype(np.float32), controls))
    return result


def expand(control: Array, lattice: Grid, grid: Grid) -> Array:
    """The spline's value at every voxel of a grid with the lattice's axes."""
    return along_axes(control, [basis.matrix for basis in bases(lattice, grid)])


def refine(control: Array, lattice: Grid, finer: Grid, grid: Grid) -> Array:
    """Control values on another lattice that give the same field over `grid`, by least squares."""
    matrices = []
    for old, new in zip(bases(lattice, grid), bases(finer, grid), strict=True):
        design = new.matrix.astype(float)
        steps = np.diff(np.eye(new.controls), axis=0)  # ties the outer points, which few voxels reach
        matrices.append(np.linalg.solve(design.T @ design + 1e-3 * steps.T @ steps, design.T @ old.matrix))
    return along_axes(control, matrices)
