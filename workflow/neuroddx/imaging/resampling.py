"""Carry images and label maps between grids."""

from collections.abc import Sequence

import numpy as np

from neuroddx.core.compiled import kernel
from neuroddx.core.geometry import Array, Grid, Image, Warp, move
from neuroddx.core.parallel import chunks, thread_map

IDENTITY = Warp(np.eye(4))


def along_axes(data: Array, matrices: Sequence[Array]) -> Array:
    """A separable linear filter: multiply each of the last three axes by its (new, old) matrix."""
    x, y, z = (np.asarray(matrix, np.float32) for matrix in matrices)
    data = np.asarray(data, np.float32)
    *lead, nx, ny, nz = data.shape
    if len(x) * len(y) * len(z) < nx * ny * nz:  # filter the widest array with the largest product
        data = (x @ data.reshape(*lead, nx, -1)).reshape(*lead, len(x), ny, nz)
        return (y @ data) @ z.T
    data = y @ (data @ z.T)
    return (x @ data.reshape(*lead, nx, -1)).reshape(*lead, len(x), len(y), len(z))


def _normalised(weights: Array) -> Array:
    weights = np.where(np.abs(weights) < 1e-5, 0, weights)  # denormal numbers are slow
    return weights / weights.sum(axis=1, keepdims=True)


def _offsets(old: Grid, new: Grid) -> list[Array]:
    """Along each shared axis, the distance in old voxels from every new voxel to every old one."""
    matrix = np.linalg.solve(old.affine, new.affine)
    return [
        np.clip(np.arange(n) * matrix[axis, axis] + matrix[axis, 3], 0, m - 1)[:, None] - np.arange(m)
        for axis, (n, m) in enumerate(zip(new.shape, old.shape, strict=True))
    ]


def blur(image: Image, sigma_mm: float, grid: Grid | None = None) -> Image:
    """Gaussian smoothing, sampled on the image's grid or on another with the same axes."""
    grid = grid or image.grid
    sigmas = np.maximum(sigma_mm / image.grid.spacing_mm, 0.15)
    matrices = [
        _normalised(np.exp(-0.5 * (offset / sigma) ** 2))
        for offset, sigma in zip(_offsets(image.grid, grid), sigmas, strict=True)
    ]
    return Image(along_axes(image.data, matrices), grid.affine)


def rescale(image: Image, grid: Grid, *, sharp: bool = True) -> Image:
    """Resample, without aliasing, onto a grid with the same axes: Lanczos, or linear if not sharp."""
    widths = np.maximum(grid.spacing_mm / image.grid.spacing_mm, 1)
    matrices = []
    for offset, width in zip(_offsets(image.grid, grid), widths, strict=True):
        t = np.abs(offset / width)
        matrices.append(_normalised(np.sinc(t) * np.sinc(t / 2) * (t < 2) if sharp else np.maximum(1 - t, 0)))
    return Image(along_axes(image.data, matrices), grid.affine)


@kernel
def _sample(
    data: Array, matrix: Array, turn: Array, shift: Array, first: int, vote: bool, extend: bool, out: Array
) -> None:
    nx, ny, nz = data.shape
    values, weights = np.empty(8, np.float32), np.empty(8, np.float32)
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            for k in range(out.shape[2]):
                x = matrix[0, 0] * (i + first) + matrix[0, 1] * j + matrix[0, 2] * k + matrix[0, 3]
                y = matrix[1, 0] * (i + first) + matrix[1, 1] * j + matrix[1, 2] * k + matrix[1, 3]
                z = matrix[2, 0] * (i + first) + matrix[2, 1] * j + matrix[2, 2] * k + matrix[2, 3]
                if shift.size:
                    u, v, w = shift[0, i + first, j, k], shift[1, i + first, j, k], shift[2, i + first, j, k]
                    x += turn[0, 0] * u + turn[0, 1] * v + turn[0, 2] * w
                    y += turn[1, 0] * u + turn[1, 1] * v + turn[1, 2] * w
                    z += turn[2, 0] * u + turn[2, 1] * v + turn[2, 2] * w
                if not (extend or (-0.5 <= x <= nx - 0.5 and -0.5 <= y <= ny - 0.5 and -0.5 <= z <= nz - 0.5)):
                    continue
                x, y, z = min(max(x, 0.0), nx - 1), min(max(y, 0.0), ny - 1), min(max(z, 0.0), nz - 1)
                x0, y0, z0 = np.uint32(x), np.uint32(y), np.uint32(z)
                x1, y1, z1 = (
                    np.uint32(min(x0 + 1, nx - 1)),
                    np.uint32(min(y0 + 1, ny - 1)),
                    np.uint32(min(z0 + 1, nz - 1)),
                )
                same = True
                for c in range(8):
                    values[c] = data[x1 if c & 4 else x0, y1 if c & 2 else y0, z1 if c & 1 else z0]
                    same &= values[c] == values[0]
                best = values[0]
                if not same:
                    x, y, z = x - x0, y - y0, z - z0
                    for c in range(8):
                        weights[c] = (x if c & 4 else 1 - x) * (y if c & 2 else 1 - y) * (z if c & 1 else 1 - z)
                    most = np.float32(0)
                    if vote:
                        for c in range(8):
                            share = np.float32(0)
                            for other in range(8):
                                share += weights[other] * np.float32(values[other] == values[c])
                            if share > most:
                                most, best = share, values[c]
                    else:
                        for c in range(8):
                            most += weights[c] * values[c]
                        best = most
                out[i, j, k] = best


def resample(image: Image, grid: Grid, warp: Warp = IDENTITY, *, extend: bool = False) -> Image:
    """The image on `grid`: zero outside its field of view or, if `extend`, the nearest edge value.

    Floating-point images are interpolated trilinearly. Masks and label maps keep their type, and
    each voxel takes the label with the largest trilinear weight.
    """
    to_voxels = np.linalg.solve(image.affine, warp.matrix)
    matrix, turn = to_voxels @ grid.affine, to_voxels[:3, :3].copy()
    shift = np.zeros((3, 0, 0, 0), np.float32) if warp.shift is None else resample_field(warp.shift, grid)
    data = np.ascontiguousarray(image.data, np.float32)
    vote = image.data.dtype.kind != "f"
    out = np.zeros(grid.shape, image.data.dtype if vote else np.float32)

    def fill(part: slice) -> None:
        slab = np.zeros(out[part].shape, np.float32)
        _sample(data, matrix, turn, shift, part.start, vote, extend, slab)
        out[part] = slab

    thread_map(fill, chunks(grid.shape[0], 16))
    return Image(out, grid.affine)


def resample_field(field: Image, grid: Grid, warp: Warp = IDENTITY) -> Array:
    """Each component of a vector image on `grid`, continued past its edges."""
    if warp is IDENTITY and field.grid.matches(grid):
        return np.ascontiguousarray(field.data, np.float32)
    return np.stack([resample(field.like(part), grid, warp, extend=True).data for part in field.data])


def invert(warp: Warp, grid: Grid) -> Warp:
    """The inverse warp, its field on `grid` in the moving space, by damped fixed-point iteration."""
    inverse = Warp(np.linalg.inv(warp.matrix))
    if warp.shift is None:
        return inverse
    turn = warp.matrix[:3, :3].astype(np.float32)
    shift = np.zeros((3, *grid.shape), np.float32)
    for _ in range(12):
        forward = resample_field(warp.shift, grid, Warp(inverse.matrix, Image(shift, grid.affine)))
        shift -= 0.6 * (shift + np.tensordot(turn, forward, 1))
    return Warp(inverse.matrix, Image(shift, grid.affine))


def positions(warp: Warp, grid: Grid) -> Array:
    """Where the warp carries each voxel of `grid`, in world millimetres."""
    shift = 0 if warp.shift is None else resample_field(warp.shift, grid)
    return move(warp.matrix, grid.points() + shift)


def compose(first: Warp, second: Warp, grid: Grid) -> Warp:
    """The warp that carries a point through `first` and then `second`, its field on `grid`."""
    shift = np.zeros((3, *grid.shape), np.float32)
    if first.shift is not None:
        shift += resample_field(first.shift, grid)
    if second.shift is not None:
        later = resample_field(second.shift, grid, Warp(first.matrix, Image(shift, grid.affine)))
        shift += np.tensordot(np.linalg.inv(first.matrix[:3, :3]), later, 1)
    return Warp(second.matrix @ first.matrix, Image(shift, grid.affine))


def jacobian(warp: Warp) -> Image:
    """Local volume in the moving space per unit of fixed volume; at or below zero the warp folds."""
    assert warp.shift is not None
    grid = warp.shift.grid
    voxels = np.tensordot(np.linalg.inv(grid.affine[:3, :3]).astype(np.float32), warp.shift.data, 1)
    (a, b, c), (d, e, f), (g, h, i) = (np.gradient(part) for part in voxels)
    a, e, i = a + 1, e + 1, i + 1
    local = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    return Image(local * np.float32(np.linalg.det(warp.matrix)), grid.affine)
