"""Hand an image to SimpleITK."""

from typing import Any

import numpy as np
import SimpleITK as sitk

from neuroddx.core.geometry import Image


def as_itk(image: Image) -> Any:
    """A scalar image as a SimpleITK image.

    Its coordinates stay RAS although ITK assumes LPS, so a matrix between two such images needs no conversion.
    """
    result = sitk.GetImageFromArray(np.ascontiguousarray(image.data.T))
    result.SetSpacing(image.grid.spacing_mm.tolist())
    result.SetDirection((image.affine[:3, :3] / image.grid.spacing_mm).ravel().tolist())
    result.SetOrigin(image.affine[:3, 3].tolist())
    return result
