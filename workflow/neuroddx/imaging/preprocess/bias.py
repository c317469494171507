"""N4 bias field correction (Tustison 2010), through ITK. Its settings were chosen by hand."""

import numpy as np
import SimpleITK as sitk

from neuroddx.core.geometry import Array, Grid, Image
from neuroddx.imaging.itk import as_itk
from neuroddx.imaging.resampling import blur, resample, rescale

# The field is smooth, so a few thousand samples fit it. They are this far apart, plus two of the image's voxels.
SAMPLE_SPACING_MM = 4
SAMPLE_SIGMA_MM = 1.0  # far less than the spacing, because averaging would blur the histogram that N4 sharpens
MIN_SAMPLE_SHARE = 0.4  # of the brain's median intensity; darker samples are left out
N4_ITERATIONS = [25, 20, 15]  # at each level, from coarse to fine
N4_CONVERGENCE = 1e-4
FIELD_RANGE = (0.3, 3)  # about its median in the brain; outside the brain the spline only extrapolates
WHITE_PERCENTILE = 80  # of a T1's brain, which stands for white matter


def _n4_field(samples: Array, mask: Array, grid: Grid) -> Array:
    """The multiplicative field that N4 fits to the samples inside `mask`."""
    upright = np.diag([*grid.spacing_mm, 1])
    itk_samples = as_itk(Image(np.maximum(samples, 1e-3), upright))  # N4 takes their logarithm
    itk_mask = as_itk(Image(mask.astype(np.uint8), upright))
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations(N4_ITERATIONS)
    n4.SetConvergenceThreshold(N4_CONVERGENCE)
    n4.Execute(itk_samples, itk_mask)
    return np.exp(sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(itk_samples)).T)


def correct_bias(image: Image, brain: Image) -> Image:
    """The image divided by a field fitted inside the mask `brain`, which may lie on any grid.

    The result is also scaled, so that a T1's white matter is near one.
    """
    grid = image.grid.with_spacing(SAMPLE_SPACING_MM + 2 * image.grid.voxel_mm)
    samples = blur(image, SAMPLE_SIGMA_MM, grid).data
    inside = resample(brain, grid).data > 0
    inside &= samples > MIN_SAMPLE_SHARE * np.median(samples[inside & (samples > 0)])
    field = _n4_field(samples, inside, grid)
    field = np.clip(field / np.median(field[inside]), *FIELD_RANGE)
    white_level = np.percentile((samples / field)[inside], WHITE_PERCENTILE)
    divisor = rescale(Image(field * white_level, grid.affine), image.grid, sharp=False)
    return image.like(image.data / divisor.data)
