"""Smooth images and label maps, carry them between grids, and invert and compose warps."""

from collections.abc import Sequence

import numpy as np

from neuroddx.core.compiled import kernel
from neuroddx.core.geometry import Array, Grid, Image, Warp, transform_points
from neuroddx.core.parallel import chunks, thread_map

IDENTITY = Warp(np.eye(4))

NEGLIGIBLE_WEIGHT = 1e-5  # smaller filter weights become zero, because denormal numbers are slow
MIN_SIGMA_VOXELS = 0.15  # a narrower Gaussian could have no weight left at any voxel
PLANES_PER_TASK = 16  # of the grid, that one thread resamples at a time
# The fixed-point iteration that inverts a warp: its length, and the share of the error removed each time.
INVERSION_ITERATIONS = 12
INVERSION_DAMPING = 0.6


def along_axes(data: Array, matrices: Sequence[Array]) -> Array:
    """A separable linear filter in float32: multiply each of the last three axes by its (new, old) matrix."""
    x, y, z = (np.asarray(matrix, np.float32) for matrix in matrices)
    data = np.asarray(data, np.float32)
    *leading, nx, ny, nz = data.shape
    # The x axis is one large matrix product, which is the fastest kind, so it runs while the array is largest.
    if len(x) * len(y) * len(z) < nx * ny * nz:
        data = (x @ data.reshape(*leading, nx, -1)).reshape(*leading, len(x), ny, nz)
        return (y @ data) @ z.T
    data = y @ (data @ z.T)
    return (x @ data.reshape(*leading, nx, -1)).reshape(*leading, len(x), len(y), len(z))


def _normalise_rows(weights: Array) -> Array:
    weights = np.where(np.abs(weights) < NEGLIGIBLE_WEIGHT, 0, weights)
    return weights / weights.sum(axis=1, keepdims=True)


def _offsets(old: Grid, new: Grid) -> list[Array]:
    """For each shared axis, the signed distance in old voxels between every two voxels, shaped (new, old)."""
    new_to_old = np.linalg.solve(old.affine, new.affine)
    offsets = []
    for axis, (new_size, old_size) in enumerate(zip(new.shape, old.shape, strict=True)):
        position = np.arange(new_size) * new_to_old[axis, axis] + new_to_old[axis, 3]
        offsets.append(np.clip(position, 0, old_size - 1)[:, None] - np.arange(old_size))
    return offsets


def blur(image: Image, sigma_mm: float, grid: Grid | None = None) -> Image:
    """Gaussian smoothing, sampled on the image's grid or on another with the same axes.

    `ndimage.gaussian_filter` cannot sample on another grid. On a 1 mm brain this takes 55 ms at any sigma, where
    that takes 45 ms at 0.7 mm and 135 ms at 4 mm.
    """
    if grid is None:
        grid = image.grid
    sigmas = np.maximum(sigma_mm / image.grid.spacing_mm, MIN_SIGMA_VOXELS)
    matrices = [
        _normalise_rows(np.exp(-0.5 * (offset / sigma) ** 2))
        for offset, sigma in zip(_offsets(image.grid, grid), sigmas, strict=True)
    ]
    return Image(along_axes(image.data, matrices), grid.affine)


def rescale(image: Image, grid: Grid, *, sharp: bool = True) -> Image:
    """Resample onto a grid with the same axes, with a two-lobed Lanczos filter, or a linear one if not `sharp`.

    Where the new voxels are larger the filter widens with them, which prevents aliasing.
    """
    widths = np.maximum(grid.spacing_mm / image.grid.spacing_mm, 1)
    matrices = []
    for offset, width in zip(_offsets(image.grid, grid), widths, strict=True):
        t = np.abs(offset / width)
        weights = np.sinc(t) * np.sinc(t / 2) * (t < 2) if sharp else np.maximum(1 - t, 0)
        matrices.append(_normalise_rows(weights))
    return Image(along_axes(image.data, matrices), grid.affine)


@kernel
def _sample(
    data: Array, matrix: Array, shift_to_voxels: Array, shift: Array, first: int, vote: bool, extend: bool, out: Array
) -> None:
    """Fill `out`, a slab of the new grid that begins at plane `first`, from the eight nearest voxels of `data`.

    New voxel v reads `data` at `matrix @ v + shift_to_voxels @ shift[v]`; an empty `shift` stands for none. With
    `vote` the result is the value with the most trilinear weight, and otherwise the weighted mean.
    """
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
                    x += shift_to_voxels[0, 0] * u + shift_to_voxels[0, 1] * v + shift_to_voxels[0, 2] * w
                    y += shift_to_voxels[1, 0] * u + shift_to_voxels[1, 1] * v + shift_to_voxels[1, 2] * w
                    z += shift_to_voxels[2, 0] * u + shift_to_voxels[2, 1] * v + shift_to_voxels[2, 2] * w
                if not (extend or (-0.5 <= x <= nx - 0.5 and -0.5 <= y <= ny - 0.5 and -0.5 <= z <= nz - 0.5)):
                    continue
                x, y, z = min(max(x, 0.0), nx - 1), min(max(y, 0.0), ny - 1), min(max(z, 0.0), nz - 1)
                x0, y0, z0 = np.uint32(x), np.uint32(y), np.uint32(z)
                x1, y1, z1 = (
                    np.uint32(min(x0 + 1, nx - 1)),
                    np.uint32(min(y0 + 1, ny - 1)),
                    np.uint32(min(z0 + 1, nz - 1)),
                )
                same = True  # most cells of a label map or a background hold one value, and need no weights
                for c in range(8):
                    values[c] = data[x1 if c & 4 else x0, y1 if c & 2 else y0, z1 if c & 1 else z0]
                    same &= values[c] == values[0]
                best = values[0]
                if not same:
                    x, y, z = x - x0, y - y0, z - z0
                    for c in range(8):
                        weights[c] = (x if c & 4 else 1 - x) * (y if c & 2 else 1 - y) * (z if c & 1 else 1 - z)
                    most = np.float32(0)  # the largest share in a vote, or else the running sum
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
    """The image on `grid`, where `warp` carries points of `grid` into the image's space.

    Floating-point images are interpolated trilinearly. Masks and label maps keep their type, and each voxel takes the
    label with the largest trilinear weight. Outside the field of view the result is zero or, with `extend`, the
    nearest edge value.

    `ndimage.affine_transform` has no such vote, and takes 180 ms on a 1 mm brain against 55 ms.
    """
    world_to_voxels = np.linalg.solve(image.affine, warp.matrix)
    matrix = world_to_voxels @ grid.affine
    shift_to_voxels = world_to_voxels[:3, :3].copy()
    shift = np.zeros((3, 0, 0, 0), np.float32)
    if warp.shift is not None:
        shift = resample_field(warp.shift, grid)
    data = np.ascontiguousarray(image.data, np.float32)
    is_labels = image.data.dtype.kind != "f"
    out = np.zeros(grid.shape, image.data.dtype if is_labels else np.float32)

    def fill(planes: slice) -> None:
        slab = np.zeros(out[planes].shape, np.float32)
        _sample(data, matrix, shift_to_voxels, shift, planes.start, is_labels, extend, slab)
        out[planes] = slab

    thread_map(fill, chunks(grid.shape[0], PLANES_PER_TASK))
    return Image(out, grid.affine)


def resample_field(field: Image, grid: Grid, warp: Warp = IDENTITY) -> Array:
    """A vector image on `grid`, continued past its edges and shaped (3, *grid.shape). Vectors are not rotated."""
    if warp is IDENTITY and field.grid.matches(grid):
        return np.ascontiguousarray(field.data, np.float32)
    return np.stack([resample(field.like(component), grid, warp, extend=True).data for component in field.data])


def invert(warp: Warp, grid: Grid) -> Warp:
    """The inverse warp, with its field on `grid` in the moving space, by damped fixed-point iteration."""
    inverse_matrix = np.linalg.inv(warp.matrix)
    if warp.shift is None:
        return Warp(inverse_matrix)
    linear = warp.matrix[:3, :3].astype(np.float32)
    shift = np.zeros((3, *grid.shape), np.float32)
    for _ in range(INVERSION_ITERATIONS):
        forward = resample_field(warp.shift, grid, Warp(inverse_matrix, Image(shift, grid.affine)))
        shift -= INVERSION_DAMPING * (shift + np.tensordot(linear, forward, 1))
    return Warp(inverse_matrix, Image(shift, grid.affine))


def positions(warp: Warp, grid: Grid) -> Array:
    """Where the warp carries each voxel of `grid`, in world millimetres, shaped (3, *grid.shape)."""
    shift = 0 if warp.shift is None else resample_field(warp.shift, grid)
    return transform_points(warp.matrix, grid.points() + shift)


def compose(first: Warp, second: Warp, grid: Grid) -> Warp:
    """The warp that carries a point through `first` and then `second`, with its field on `grid`."""
    shift = np.zeros((3, *grid.shape), np.float32)
    if first.shift is not None:
        shift += resample_field(first.shift, grid)
    if second.shift is not None:
        second_shift = resample_field(second.shift, grid, Warp(first.matrix, Image(shift, grid.affine)))
        shift += np.tensordot(np.linalg.inv(first.matrix[:3, :3]), second_shift, 1)
    return Warp(second.matrix @ first.matrix, Image(shift, grid.affine))


def jacobian(warp: Warp) -> Image:
    """The Jacobian determinant: moving-space volume per unit of fixed volume. At or below zero the warp folds."""
    assert warp.shift is not None
    grid = warp.shift.grid
    shift_voxels = np.tensordot(np.linalg.inv(grid.affine[:3, :3]).astype(np.float32), warp.shift.data, 1)
    # The determinant of the identity plus the shift's gradient, [[a, b, c], [d, e, f], [g, h, i]].
    (a, b, c), (d, e, f), (g, h, i) = (np.gradient(component) for component in shift_voxels)
    a, e, i = a + 1, e + 1, i + 1
    determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    return Image(determinant * np.float32(np.linalg.det(warp.matrix)), grid.affine)
