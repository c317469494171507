"""Volume change by deformation, so that labels and intensities move together. The settings were chosen by hand."""

import numpy as np
from scipy import fft

from neuroddx.core.geometry import Array, Grid, Image, Warp
from neuroddx.imaging.resampling import blur, compose

CSF_REACH_MM = 6  # shrinking tissue gives its room to CSF about this near
WHITE_REACH_MM = 14  # growing tissue takes its room from white matter about this near
FLOW_SIGMA_VOXELS = 0.4  # smoothing, against ringing
EDGE_SIGMA_MM = 1.5  # the flow fades to zero over about this distance inside the movable mask
SQUARINGS = 4  # the flow is integrated by scaling and squaring


def _balanced(source: Image, absorber: Array, reach_mm: float) -> Array:
    """The source minus an equal amount spread over the nearby voxels of the mask `absorber`."""
    absorber_density = blur(source.like(absorber), reach_mm).data + 1e-3
    return source.data - absorber * blur(source.like(source.data / absorber_density), reach_mm).data


def _gradient_flow(divergence: Array, grid: Grid) -> Array:
    """The gradient field with this divergence, from Poisson's equation by FFT: millimetres along the grid's axes."""
    kx, ky, kz = (2 * np.pi * fft.fftfreq(size, mm) for size, mm in zip(grid.shape, grid.spacing_mm, strict=True))
    wavenumbers = np.ix_(kx, ky, np.abs(kz[: grid.shape[2] // 2 + 1]))
    k_squared = sum(k**2 for k in wavenumbers)
    smoothing = np.exp(-k_squared * (FLOW_SIGMA_VOXELS * grid.voxel_mm) ** 2 / 2)
    potential = (fft.rfftn(divergence) * smoothing / -np.maximum(k_squared, 1e-9)).astype(np.complex64)
    return np.stack([fft.irfftn(potential * (1j * k).astype(np.complex64), grid.shape) for k in wavenumbers])


def volume_change(factors: Image, csf: Array, white: Array, movable: Array) -> Warp:
    """A warp that resamples an image so that each voxel's tissue takes `factors` times its volume.

    What shrinks gives its room to nearby `csf`, and what grows takes room from `white` matter. Nothing moves outside
    `movable`. All three are masks on the grid of `factors`.
    """
    grid = factors.grid
    log_factors = np.log(factors.data)
    shrinkage = factors.like(np.maximum(-log_factors, 0))
    growth = factors.like(np.minimum(1 - factors.data, 0))
    divergence = _balanced(shrinkage, csf & (log_factors == 0), CSF_REACH_MM)
    divergence += _balanced(growth, white, WHITE_REACH_MM)

    flow = _gradient_flow(divergence, grid)
    fade = (2 * blur(factors.like(movable), EDGE_SIGMA_MM).data - 1).clip(0)
    flow *= fade / 2**SQUARINGS
    axes = (grid.affine[:3, :3] / grid.spacing_mm).astype(np.float32)
    warp = Warp(np.eye(4), factors.like(np.tensordot(axes, flow, 1)))
    for _ in range(SQUARINGS):
        warp = compose(warp, warp, grid)
    return warp
