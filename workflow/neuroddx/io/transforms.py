"""Warps as the affine and displacement-field files of ANTs, whose world is LPS."""

from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from neuroddx.core.geometry import Array, Image, Warp
from neuroddx.io.files import atomic, write_text
from neuroddx.io.images import nifti

_LPS = np.diag([-1.0, -1, 1, 1])
_FLIP = np.array([-1, -1, 1], np.float32)


def write_affine(path: Path, matrix: Array) -> None:
    lps = _LPS @ matrix @ _LPS
    parameters = " ".join(repr(float(value)) for value in (*lps[:3, :3].ravel(), *lps[:3, 3]))
    kind = "#Insight Transform File V1.0\n#Transform 0\nTransform: AffineTransform_double_3_3"
    write_text(path, f"{kind}\nParameters: {parameters}\nFixedParameters: 0 0 0\n")


def write_warp(affine_path: Path, field_path: Path, warp: Warp) -> None:
    """ANTs applies the pair as `transformlist=[field, affine]`."""
    assert warp.shift is not None
    write_affine(affine_path, warp.matrix)
    vectors = np.rint(np.moveaxis(warp.shift.data, 0, -1) * 256) / 256  # a 256th of a millimetre compresses well
    field = nifti((vectors * _FLIP).astype(np.float32)[:, :, :, None], warp.shift.affine)
    field.header.set_intent("vector")
    with atomic(field_path) as partial:
        nib.save(field, partial)


def read_warp(affine_path: Path, field_path: Path) -> Warp:
    parameters = np.array(affine_path.read_text().splitlines()[3].split()[1:], float)
    lps = np.eye(4)
    lps[:3, :3], lps[:3, 3] = parameters[:9].reshape(3, 3), parameters[9:]
    field: Any = nib.load(field_path)
    shift = np.moveaxis(field.get_fdata(dtype=np.float32)[:, :, :, 0] * _FLIP, -1, 0)
    return Warp(_LPS @ lps @ _LPS, Image(np.ascontiguousarray(shift), field.affine))
