"""Read and write a warp as ANTs does: an affine in ITK's text format, and a displacement field in NIfTI.

ITK's world coordinates are LPS and ours are RAS, so x and y change sign on the way in and out.

The five-line affine file is handled here and not by SimpleITK, which writes the same bytes, for two reasons. Its
`WriteTransform` leaves a truncated file without an error when a write fails, as on a full disk. And importing it adds
about 80 ms and 95 MB to the steps that have no other use for it.
"""

from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from neuroddx.core.geometry import Array, Image, Warp
from neuroddx.io.files import atomic, write_text
from neuroddx.io.images import as_nifti

STEPS_PER_MM = 256  # displacements are rounded to these steps, so that the file compresses well

# Each converts RAS to LPS, and also LPS to RAS.
_FLIP_MATRIX = np.diag([-1.0, -1, 1, 1])
_FLIP_VECTOR = np.array([-1, -1, 1], np.float32)

# The parameters are the 3 x 3 matrix, row by row, and then the translation. The fixed ones are the centre of rotation.
_AFFINE_FILE = """\
#Insight Transform File V1.0
#Transform 0
Transform: AffineTransform_double_3_3
Parameters: {parameters}
FixedParameters: 0 0 0
"""
_PARAMETERS_LINE = 3  # counted from zero


def write_affine(path: Path, matrix: Array) -> None:
    """Write a 4 x 4 matrix between RAS points in millimetres, at full precision."""
    lps = _FLIP_MATRIX @ matrix @ _FLIP_MATRIX
    parameters = [*lps[:3, :3].ravel(), *lps[:3, 3]]
    write_text(path, _AFFINE_FILE.format(parameters=" ".join(repr(float(value)) for value in parameters)))


def _read_affine(path: Path) -> Array:
    """The matrix in a file that `write_affine` wrote."""
    line = path.read_text().splitlines()[_PARAMETERS_LINE]
    parameters = np.array(line.removeprefix("Parameters:").split(), float)
    lps = np.eye(4)
    lps[:3, :3] = parameters[:9].reshape(3, 3)
    lps[:3, 3] = parameters[9:]
    return _FLIP_MATRIX @ lps @ _FLIP_MATRIX


def write_warp(affine_path: Path, field_path: Path, warp: Warp) -> None:
    """Write the pair of files that ANTs applies as `transformlist=[field, affine]`."""
    assert warp.shift is not None
    write_affine(affine_path, warp.matrix)
    ras_mm = np.moveaxis(warp.shift.data, 0, -1)  # from (3, x, y, z) to (x, y, z, 3)
    ras_mm = np.rint(ras_mm * STEPS_PER_MM) / STEPS_PER_MM
    lps_mm = (ras_mm * _FLIP_VECTOR).astype(np.float32)
    field = as_nifti(lps_mm[:, :, :, np.newaxis], warp.shift.affine)  # NIfTI keeps its fourth axis for time
    field.header.set_intent("vector")
    with atomic(field_path) as partial:
        nib.save(field, partial)


def read_warp(affine_path: Path, field_path: Path) -> Warp:
    """The warp in a pair of files that `write_warp` wrote."""
    matrix = _read_affine(affine_path)
    field: Any = nib.load(field_path)
    lps_mm = field.get_fdata(dtype=np.float32)[:, :, :, 0]
    ras_mm = np.moveaxis(lps_mm * _FLIP_VECTOR, -1, 0)
    return Warp(matrix, Image(np.ascontiguousarray(ras_mm), field.affine))
