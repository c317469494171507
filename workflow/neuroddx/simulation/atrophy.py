"""Volume change by deformation, so that labels and intensities move together."""

import numpy as np
from scipy import fft

from neuroddx.core.geometry import Array, Image, Warp
from neuroddx.imaging.resampling import blur, compose

SQUARINGS = 4


def _balanced(source: Image, absorber: Array, reach_mm: float) -> Array:
    """The source, less an equal amount taken from nearby absorbing voxels."""
    near = blur(source.like(absorber), reach_mm).data + 1e-3
    return source.data - absorber * blur(source.like(source.data / near), reach_mm).data


def volume_change(factors: Image, csf: Array, white: Array, movable: Array) -> Warp:
    """A warp under which each voxel's tissue takes `factors` times its volume.

    What shrinks gives its room to nearby CSF, and what grows takes room from white matter. The flow
    is the gradient field with that divergence, and it stops outside `movable`.
    """
    grid, log = factors.grid, np.log(factors.data)
    divergence = _balanced(factors.like(np.maximum(-log, 0)), csf & (log == 0), 6)
    divergence += _balanced(factors.like(np.minimum(1 - factors.data, 0)), white, 14)
    lines = [2 * np.pi * fft.fftfreq(n, mm) for n, mm in zip(grid.shape, grid.spacing_mm, strict=True)]
    waves = np.ix_(lines[0], lines[1], np.abs(lines[2][: grid.shape[2] // 2 + 1]))
    squares = sum(wave**2 for wave in waves)
    potential = (
        fft.rfftn(divergence) * np.exp(-squares * (0.4 * grid.voxel_mm) ** 2 / 2) / -np.maximum(squares, 1e-9)
    ).astype(np.complex64)
    flow = np.stack([fft.irfftn(potential * (1j * wave).astype(np.complex64), grid.shape) for wave in waves])
    flow *= (2 * blur(factors.like(movable), 1.5).data - 1).clip(0) / 2**SQUARINGS
    warp = Warp(
        np.eye(4), factors.like(np.tensordot((grid.affine[:3, :3] / grid.spacing_mm).astype(np.float32), flow, 1))
    )
    for _ in range(SQUARINGS):
        warp = compose(warp, warp, grid)
    return warp
