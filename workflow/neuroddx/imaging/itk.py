"""Hand an image to SimpleITK."""

from typing import Any

import numpy as np
import SimpleITK as sitk

from neuroddx.core.geometry import Image


def as_itk(image: Image) -> Any:
    """It stays in RAS, so a matrix found between two such images needs no conversion from ITK's LPS."""
    result = sitk.GetImageFromArray(np.ascontiguousarray(image.data.T))
    result.SetSpacing(image.grid.spacing_mm.tolist())
    result.SetDirection((image.affine[:3, :3] / image.grid.spacing_mm).ravel().tolist())
    result.SetOrigin(image.affine[:3, 3].tolist())
    return result
