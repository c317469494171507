"""The one place where images come in and go out."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel import orientations
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from neuroddx.core.geometry import Array, Grid, Image
from neuroddx.errors import InputError
from neuroddx.io.files import atomic

MOST_VOXELS = 400_000_000  # 0.4 mm voxels over a 29 cm cube
_UNIT_MM = {"meter": 1000.0, "micron": 0.001}


@dataclass(frozen=True)
class Header:
    grid: Grid
    note: str
    source: Any


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path.name}: no such file, or not readable") from None
    except (OSError, EOFError, zlib.error, ImageFileError, HeaderDataError, ValueError) as error:
        cause = str(error).splitlines()[0].replace(str(path), path.name)
        raise InputError(f"{path.name} is damaged, cut short or not an image ({cause})") from None


def _declared(shape: tuple[int, ...], spacing: Array, orientation: str) -> Array:
    order = orientations.axcodes2ornt(tuple(orientation))
    affine = np.diag([0.0, 0, 0, 1])
    affine[order[:, 0].astype(int), range(3)] = order[:, 1] * spacing
    affine[:3, 3] = -affine[:3, :3] @ (np.array(shape) - 1) / 2
    return affine


def _affine(source: Any, shape: tuple[int, ...], orientation: str | None) -> tuple[Array, str]:
    """The sform if it is set, else the qform, else the declared orientation; with a note for QC."""
    header = source.header
    if isinstance(source, nib.MGHImage):
        return source.affine, ""
    if isinstance(header, nib.Nifti1Header) and (header["sform_code"] or header["qform_code"]):
        scale = np.diag([_UNIT_MM.get(header.get_xyzt_units()[0], 1.0)] * 3 + [1])
        sform, qform = header.get_sform(coded=True)[0], header.get_qform(coded=True)[0]
        if sform is None or qform is None:
            return scale @ source.affine, f"only the {'qform' if sform is None else 'sform'} is set, and was used"
        if np.linalg.det(sform) * np.linalg.det(qform) < 0:
            raise InputError("its qform and sform have opposite handedness, so left cannot be told from right")
        return scale @ sform, "" if np.allclose(
            sform, qform, atol=0.05
        ) else "the qform and sform differ; the sform was used"
    if orientation is None:
        raise InputError(
            "it records no orientation, so left cannot be told from right; set imaging.orientation, such as LAS"
        )
    return _declared(
        shape, np.abs(header.get_zooms()[:3]), orientation
    ), f"no orientation on file; {orientation} was declared"


def read_header(path: Path, orientation: str | None = None) -> Header:
    with _reading(path):
        source: Any = nib.load(path)
        shape = tuple(int(n) for n in getattr(source, "shape", ()))
        size = " x ".join(map(str, shape))
        if prod(shape[3:]) != 1:
            raise InputError(f"{path.name} is a 4D series ({size}); give one volume")
        if len(shape) < 3 or min(shape[:3]) < 8:
            raise InputError(f"{path.name} is not a 3D volume ({size})")
        if prod(shape) > MOST_VOXELS:
            raise InputError(f"{path.name} claims {size} voxels; the limit is {MOST_VOXELS // 10**6} million")
        if source.get_data_dtype().kind not in "iuf":
            raise InputError(f"{path.name} holds colour or complex values, not intensities")
        try:
            affine, note = _affine(source, shape[:3], orientation)
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from None
    grid = Grid(shape[:3], np.asarray(affine, float))
    if not (
        np.isfinite(affine).all() and 0.05 < grid.spacing_mm.min() <= grid.spacing_mm.max() < 15 and grid.voxel_ml > 0
    ):
        raise InputError(
            f"{path.name} has impossible voxel sizes ({' x '.join(f'{s:.3g}' for s in grid.spacing_mm)} mm)"
        )
    return Header(grid, note, source)


def read_image(path: Path, orientation: str | None = None) -> Image:
    header = read_header(path, orientation)
    with _reading(path):
        return Image(header.source.get_fdata(dtype=np.float32).reshape(header.grid.shape), header.grid.affine)


def read_labels(path: Path, orientation: str | None = None) -> Image:
    """Whole numbers, whatever scaling the file has."""
    image = read_image(path, orientation)
    values = np.rint(np.nan_to_num(image.data, posinf=0)).clip(0)
    return image.like(np.ascontiguousarray(values, np.min_scalar_type(int(values.max()))))


def nifti(data: Array, affine: Array, space: str = "scanner") -> Any:
    image = nib.Nifti1Image(data, affine)
    image.set_qform(affine, space)
    image.set_sform(affine, space)
    image.header.set_xyzt_units("mm")
    return image


def write_image(path: Path, image: Image, *, step: float | None = None, space: str = "scanner") -> None:
    """Masks and labels are stored as plain integers. With `step`, stored integers count steps of that size."""
    result = nifti(image.data.astype(np.uint8) if image.data.dtype == bool else image.data, image.affine, space)
    if step:
        result.header.set_slope_inter(step, 0)
    with atomic(path) as partial:
        nib.save(result, partial)


def read_stored(path: Path) -> Image:
    """The integers in a file that `write_image` wrote, unscaled."""
    source: Any = nib.load(path)
    return Image(np.ascontiguousarray(source.dataobj.get_unscaled()), source.affine)
