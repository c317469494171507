"""N4 bias field correction (Tustison 2010), through ITK."""

import numpy as np
import SimpleITK as sitk

from neuroddx.core.geometry import Image
from neuroddx.imaging.itk import as_itk
from neuroddx.imaging.resampling import blur, resample, rescale


def correct_bias(image: Image, brain: Image) -> Image:
    """The image divided by a field fitted inside `brain`, which may lie on any grid."""
    # The field is smooth, so a few thousand samples fit it. Averaging would blur the histogram that N4 sharpens.
    grid = image.grid.with_spacing(4 + 2 * image.grid.voxel_mm)
    coarse = blur(image, 1.0, grid).data
    inside = resample(brain, grid).data > 0
    inside &= coarse > 0.4 * np.median(coarse[inside & (coarse > 0)])
    upright = np.diag([*grid.spacing_mm, 1])
    samples, mask = (as_itk(Image(data, upright)) for data in (np.maximum(coarse, 1e-3), inside.astype(np.uint8)))
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations([25, 20, 15])
    n4.SetConvergenceThreshold(1e-4)
    n4.Execute(samples, mask)
    field = np.exp(sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(samples)).T)
    field = np.clip(field / np.median(field[inside]), 0.3, 3)
    scale = np.percentile((coarse / field)[inside], 80)
    return image.like(image.data / rescale(Image(field * scale, grid.affine), image.grid, sharp=False).data)
