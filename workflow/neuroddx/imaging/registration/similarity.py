"""Local correlation between a fixed image f and a moving image m seen through a B-spline, with its gradient.

A *block* is 2 x 2 x 2 voxels, and a *window* is 2 x 2 x 2 blocks. A window starts at every block, so the windows
overlap and their statistics lie on a grid with an eighth of the voxels. The score is the weighted mean of the windows'
Pearson correlations. Both images should run from 0 to about 1.

`LocalCorrelation.__call__`, at the end, runs the kernels in order.
"""

import numpy as np

from neuroddx.core.compiled import kernel
from neuroddx.core.geometry import Array, Grid, Image
from neuroddx.imaging.registration.bspline import bases

BRIGHTEST = 1.6  # the intensity that the byte 255 stands for, where white matter is near 1
VOXELS_PER_BLOCK = 8
WINDOW_VOXELS = 64
VARIANCE_FLOOR = 3e-4  # added to each window's variances, so that noise in flat tissue does not count as structure
MIN_WINDOW_WEIGHT = 0.05  # windows with a lower mean weight are skipped


def to_bytes(data: Array) -> Array:
    """Intensities from 0 to `BRIGHTEST`, rounded to uint8."""
    return (np.clip(data, 0, BRIGHTEST) * np.float32(255 / BRIGHTEST) + np.float32(0.5)).astype(np.uint8)


@kernel
def _pack(levels: Array) -> Array:
    """For each cell, a word whose byte 4 i + 2 j + k is the corner at offset (i, j, k)."""
    nx, ny, nz = levels.shape
    out = np.zeros((nx - 1, ny - 1, nz - 1), np.uint64)
    for i in range(nx - 1):
        for j in range(ny - 1):
            row = out[i, j]
            for c in range(8):
                corner = levels[i + (c >> 2), j + (c >> 1 & 1), c & 1 :]
                for k in range(nz - 1):
                    row[k] |= np.uint64(corner[k]) << np.uint64(8 * c)
    return out


def pack_corners(data: Array) -> Array:
    """Each cell's eight corner voxels as the bytes of one uint64, so that interpolation costs a single load."""
    return _pack(to_bytes(data))


@kernel
def _blend(rows: Array, first: int, weights: Array, start: int, out: Array) -> None:
    """One axis of the spline: `out` is the weighted sum of four rows from `first`, read from column `start`."""
    a, b, c, d = rows[first, start:], rows[first + 1, start:], rows[first + 2, start:], rows[first + 3, start:]
    wa, wb, wc, wd = weights[0], weights[1], weights[2], weights[3]
    for k in range(out.size):
        out[k] = wa * a[k] + wb * b[k] + wc * c[k] + wd * d[k]


@kernel
def _spread(values: Array, first: int, weights: Array, start: int, rows: Array) -> None:
    """The adjoint of `_blend`: add `values`, times each weight, to the four rows."""
    for c in range(4):
        row, weight = rows[first + c, start:], weights[c]
        for k in range(values.size):
            row[k] += weight * values[k]


@kernel
def _interpolate(
    packed: Array, position: Array, n: int, words: Array, value: Array, gx: Array, gy: Array, gz: Array
) -> None:
    """The trilinear `value` of a packed image, and its gradient per voxel, at `n` points.

    `position` is (3, points) in voxels, and is overwritten. `words` is scratch space. Finding the cells, loading them
    and interpolating are separate loops, so that the first and the last vectorise.
    """
    nx, ny, nz = packed.shape
    xs, ys, zs, cells = position[0], position[1], position[2], packed.ravel()
    zero, unit = np.float32(0), np.float32(BRIGHTEST / 255)
    for k in range(n):
        x = min(max(xs[k], zero), np.float32(nx - 0.001))
        y = min(max(ys[k], zero), np.float32(ny - 0.001))
        z = min(max(zs[k], zero), np.float32(nz - 0.001))
        x0, y0, z0 = np.floor(x), np.floor(y), np.floor(z)
        words[k] = np.uint32((np.int32(x0) * np.int32(ny) + np.int32(y0)) * np.int32(nz) + np.int32(z0))
        xs[k], ys[k], zs[k] = x - x0, y - y0, z - z0
    for k in range(n):
        words[k] = cells[words[k]]
    # c0 to c6 are the cell's four corners at the lower z, and d0 to d6 their differences along z.
    for k in range(n):
        low, high = np.uint32(words[k]), np.uint32(words[k] >> np.uint64(32))
        x, y, z = xs[k], ys[k], zs[k]
        c0, c2 = np.float32(np.int32(low & 255)), np.float32(np.int32(low >> 16 & 255))
        c4, c6 = np.float32(np.int32(high & 255)), np.float32(np.int32(high >> 16 & 255))
        d0, d2 = np.float32(np.int32(low >> 8 & 255)) - c0, np.float32(np.int32(low >> 24)) - c2
        d4, d6 = np.float32(np.int32(high >> 8 & 255)) - c4, np.float32(np.int32(high >> 24)) - c6
        c0, c2, c4, c6 = c0 + z * d0, c2 + z * d2, c4 + z * d4, c6 + z * d6
        near, far = c0 + y * (c2 - c0), c4 + y * (c6 - c4)
        d0, d4 = d0 + y * (d2 - d0), d4 + y * (d6 - d4)
        value[k] = unit * (near + x * (far - near))
        gx[k] = unit * (far - near)
        gy[k] = unit * (c2 - c0 + x * (c6 - c4 - c2 + c0))
        gz[k] = unit * (d0 + x * (d4 - d0))


@kernel
def _warp_moving(
    packed: Array,
    columns: Array,
    first_x: Array,
    weights_x: Array,
    first_y: Array,
    weights_y: Array,
    spans: Array,
    fixed: Array,
    warped: Array,
    sums: Array,
) -> None:
    """Sample the moving image through the spline, at the fixed voxels within `spans`.

    `columns` is the spline already expanded along z, shaped (3, x controls, y controls, nz). `warped` (nx, ny, 4, nz)
    receives m and its gradient, and `sums` (3, nx / 2, ny / 2, nz / 2) each block's sums of m, m m and f m.
    """
    nx, ny, nz = fixed.shape
    plane = np.empty((3, columns.shape[2], nz), np.float32)
    position, words = np.empty((3, nz), np.float32), np.empty(nz, np.uint64)
    rows = np.zeros((3, ny // 2, nz), np.float32)
    for i in range(nx):
        for axis in range(3):
            _blend(columns[axis].reshape(columns.shape[1], -1), first_x[i], weights_x[i], 0, plane[axis].ravel())
        for j in range(ny):
            start, n = spans[i // 2, j // 2, 0], spans[i // 2, j // 2, 1]
            if n == 0:
                continue
            for axis in range(3):
                _blend(plane[axis], first_y[j], weights_y[j], start, position[axis, :n])
            m, f = warped[i, j, 0, start:], fixed[i, j, start:]
            _interpolate(
                packed, position, n, words, m, warped[i, j, 1, start:], warped[i, j, 2, start:], warped[i, j, 3, start:]
            )
            a, b, c = rows[0, j // 2, start:], rows[1, j // 2, start:], rows[2, j // 2, start:]
            for k in range(n):
                a[k] += m[k]
                b[k] += m[k] * m[k]
                c[k] += m[k] * f[k]
        if i % 2:  # a plane of blocks is complete
            for moment in range(3):
                pairs, blocks = rows[moment].ravel(), sums[moment, i // 2].ravel()
                for k in range(blocks.size):
                    blocks[k] = pairs[2 * k] + pairs[2 * k + 1]
                    pairs[2 * k] = pairs[2 * k + 1] = 0


@kernel
def _window_sums(blocks: Array, adjoint: bool, out: Array) -> None:
    """Sum each 2 x 2 x 2 group of blocks into its first corner, or (the adjoint) into its last.

    `blocks` is (channels, x, y, z). The sums run over the flattened array, so those at the far faces wrap round.
    `FixedLevel` gives those windows no weight.
    """
    _, _, ny, nz = blocks.shape
    reach = ny * nz + nz + 1
    flat = blocks.ravel()
    a, b, c, d = flat, flat[nz:], flat[ny * nz :], flat[ny * nz + nz :]
    total = out.ravel()[reach if adjoint else 0 :]
    for k in range(flat.size - reach):
        total[k] = a[k] + a[k + 1] + b[k] + b[k + 1] + c[k] + c[k + 1] + d[k] + d[k + 1]


@kernel
def _correlate(moments: Array, mean_f: Array, var_f: Array, weight: Array, out: Array) -> float:
    """The weighted sum of the windows' correlations, from their sums of m, m m and f m in `moments`.

    `out` receives each window's (a, b, c), such that its term's derivative in a voxel's m is a f + b m + c.
    """
    total, share = np.float32(0), np.float32(1 / WINDOW_VOXELS)
    sum_m, sum_mm, sum_fm = moments[0].ravel(), moments[1].ravel(), moments[2].ravel()
    a, b, c = out[0].ravel(), out[1].ravel(), out[2].ravel()
    for k in range(weight.size):
        mean_m = sum_m[k] * share
        var_m = max(sum_mm[k] * share - mean_m * mean_m, np.float32(0)) + np.float32(VARIANCE_FLOOR)
        scale = weight[k] / np.sqrt(var_m * var_f[k])
        score = (sum_fm[k] * share - mean_m * mean_f[k]) * scale
        total += score
        on_f, on_m = scale * share, -score * share / var_m
        a[k], b[k], c[k] = on_f, on_m, -on_f * mean_f[k] - on_m * mean_m
    return float(total)


@kernel
def _gather_gradient(
    factors: Array,
    difference_weight: float,
    first_x: Array,
    weights_x: Array,
    first_y: Array,
    weights_y: Array,
    spans: Array,
    fixed: Array,
    warped: Array,
    columns: Array,
) -> None:
    """The adjoint of `_warp_moving`: add each voxel's share of the gradient to `columns`.

    `factors` holds each block's (a, b, c) from `_correlate`, summed over the windows that contain it.
    """
    nx, ny, nz = fixed.shape
    plane = np.empty((3, columns.shape[2], nz), np.float32)
    wide = np.empty((3, ny // 2, nz), np.float32)
    force, along, extra = np.empty(nz, np.float32), np.empty(nz, np.float32), np.float32(difference_weight)
    for i in range(nx):
        if i % 2 == 0:
            for factor in range(3):
                pairs, blocks = wide[factor].ravel(), factors[factor, i // 2].ravel()
                for k in range(blocks.size):
                    pairs[2 * k] = pairs[2 * k + 1] = blocks[k]
        plane.fill(0)
        for j in range(ny):
            start, n = spans[i // 2, j // 2, 0], spans[i // 2, j // 2, 1]
            if n == 0:
                continue
            m, f = warped[i, j, 0, start:], fixed[i, j, start:]
            a, b, c = wide[0, j // 2, start:], wide[1, j // 2, start:], wide[2, j // 2, start:]
            for k in range(n):
                force[k] = (a[k] + extra) * f[k] + (b[k] - extra) * m[k] + c[k]
            for axis in range(3):
                slope = warped[i, j, axis + 1, start:]
                for k in range(n):
                    along[k] = force[k] * slope[k]
                _spread(along[:n], first_y[j], weights_y[j], start, plane[axis])
        for axis in range(3):
            _spread(plane[axis].ravel(), first_x[i], weights_x[i], 0, columns[axis].reshape(columns.shape[1], -1))


def _block_sums(data: Array) -> Array:
    """The sum over each block of a volume with even sides."""
    data = data[::2] + data[1::2]
    data = data[:, ::2] + data[:, 1::2]
    return data[:, :, ::2] + data[:, :, 1::2]


def _spans(window_weight: Array) -> Array:
    """For each (x, y) column of blocks, the first voxel along z that a weighted window reaches, and how many follow."""
    reached = np.zeros_like(window_weight[None])
    _window_sums(window_weight[None], True, reached)
    used = reached[0] > 0
    used[:-1, :-1, :-1] |= window_weight[:-1, :-1, :-1] > 0
    start = used.argmax(axis=2)
    stop = used.shape[2] - used[:, :, ::-1].argmax(axis=2)
    length = np.where(used.any(axis=2), stop - start, 0)
    return 2 * np.stack([start, length], axis=-1)


class FixedLevel:
    """A fixed image at one resolution, with each window's mean, variance and weight. Threads may share it."""

    def __init__(self, image: Image, weight: Array) -> None:
        to_even = [(0, size % 2) for size in weight.shape]
        self.data = np.pad(np.clip(image.data, 0, BRIGHTEST), to_even, mode="edge").astype(np.float32)
        self.grid = Grid(self.data.shape, image.affine)

        blocks = np.stack([_block_sums(volume) for volume in (self.data, self.data**2, np.pad(weight, to_even))])
        windows = np.zeros_like(blocks, np.float32)
        _window_sums(blocks.astype(np.float32), False, windows)
        mean, mean_square, window_weight = windows / WINDOW_VOXELS
        window_weight[window_weight < MIN_WINDOW_WEIGHT] = 0
        window_weight[-1] = window_weight[:, -1] = window_weight[:, :, -1] = 0  # these reach past the image

        self.mean = mean.ravel()
        self.variance = (np.maximum(mean_square - mean**2, 0) + np.float32(VARIANCE_FLOOR)).ravel()
        self.weight = window_weight.ravel()
        self.spans = _spans(window_weight)


class LocalCorrelation:
    """Scores a spline of moving-voxel positions against a fixed image. It holds scratch space, so use one a thread."""

    def __init__(self, target: FixedLevel, packed: Array, lattice: Grid, difference_weight: float = 0.0) -> None:
        """`packed` is the moving image from `pack_corners`.

        `difference_weight` adds the pull of squared differences to the gradient, though not to the score. Unlike
        correlation, it reaches into flat regions.
        """
        self.target = target
        self.packed = packed
        self.difference_weight = difference_weight
        x, y, z = bases(lattice, target.grid)
        self.basis_z = z.matrix
        self.shared_arguments = (x.first, x.weights, y.first, y.weights, target.spans, target.data)
        nx, ny, nz = target.grid.shape
        self.warped = np.zeros((nx, ny, 4, nz), np.float32)
        self.blocks, self.windows = np.zeros((2, 3, nx // 2, ny // 2, nz // 2), np.float32)

    def __call__(self, control: Array) -> tuple[float, Array]:
        """The mean local correlation, and the gradient of its sum over windows.

        `control` holds each control point's position in moving voxels. It and the gradient are (3, *lattice.shape).
        """
        target = self.target
        shape = control.shape
        columns = (control.reshape(-1, shape[3]) @ self.basis_z.T).reshape(*shape[:3], -1)
        _warp_moving(self.packed, columns, *self.shared_arguments, self.warped, self.blocks)
        _window_sums(self.blocks, False, self.windows)
        total = _correlate(self.windows, target.mean, target.variance, target.weight, self.blocks)

        # The gradient: the adjoint of each step above, in reverse order and in the same buffers.
        self.windows[0, :2] = 0  # the adjoint does not write the first few sums
        _window_sums(self.blocks, True, self.windows)
        columns.fill(0)
        _gather_gradient(self.windows, self.difference_weight, *self.shared_arguments, self.warped, columns)
        gradient = (columns.reshape(-1, columns.shape[3]) @ self.basis_z).reshape(shape)
        return total / max(float(target.weight.sum()), 1e-6), gradient
