"""Read, check and write images. All image files pass through here."""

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
FEWEST_SLICES = 8  # along each axis
SMALLEST_SPACING_MM = 0.05
LARGEST_SPACING_MM = 15
SFORM_QFORM_TOLERANCE = 0.05  # in any entry of the two affines
MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}  # NIfTI's other units are taken as millimetres


@dataclass(frozen=True)
class Header:
    """What is known of an image before its voxels are read."""

    grid: Grid
    note: str  # for QC, if the orientation was open to doubt; otherwise empty
    source: Any  # nibabel's image


@contextmanager
def _explaining_read_errors(path: Path) -> Iterator[None]:
    """Turn the errors of nibabel and zlib into an `InputError` that names the file."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path.name}: no such file, or not readable") from None
    except (OSError, EOFError, zlib.error, ImageFileError, HeaderDataError, ValueError) as error:
        cause = str(error).splitlines()[0].replace(str(path), path.name)
        raise InputError(f"{path.name} is damaged, cut short or not an image ({cause})") from None


def _declared_affine(shape: tuple[int, ...], spacing_mm: Array, orientation: str) -> Array:
    """The affine for axis codes such as "LAS", with the origin at the image's centre."""
    world_axes, directions = orientations.axcodes2ornt(tuple(orientation)).T
    affine = np.diag([0.0, 0, 0, 1])
    affine[world_axes.astype(int), range(3)] = directions * spacing_mm
    affine[:3, 3] = -affine[:3, :3] @ (np.array(shape) - 1) / 2
    return affine


def _nifti_affine(source: Any, name: str) -> tuple[Array, str]:
    """The sform if it is set and otherwise the qform, in millimetres, and a note for QC."""
    mm_per_unit = MM_PER_UNIT.get(source.header.get_xyzt_units()[0], 1.0)
    to_mm = np.diag([mm_per_unit, mm_per_unit, mm_per_unit, 1])
    sform, _ = source.header.get_sform(coded=True)
    qform, _ = source.header.get_qform(coded=True)
    if sform is None:
        return to_mm @ source.affine, "only the qform is set, and was used"
    if qform is None:
        return to_mm @ source.affine, "only the sform is set, and was used"
    if np.linalg.det(sform) * np.linalg.det(qform) < 0:
        raise InputError(f"{name}: its qform and sform have opposite handedness, so left cannot be told from right")
    if not np.allclose(sform, qform, atol=SFORM_QFORM_TOLERANCE):
        return to_mm @ sform, "the qform and sform differ; the sform was used"
    return to_mm @ sform, ""


def _affine(source: Any, name: str, shape: tuple[int, ...], orientation: str | None) -> tuple[Array, str]:
    """The file's own affine, or else one from the declared orientation, and a note for QC."""
    header = source.header
    if isinstance(source, nib.MGHImage):
        return source.affine, ""
    if isinstance(header, nib.Nifti1Header) and (header["sform_code"] or header["qform_code"]):
        return _nifti_affine(source, name)
    if orientation is None:
        raise InputError(
            f"{name}: it records no orientation, so left cannot be told from right; "
            "set imaging.orientation, such as LAS"
        )
    spacing_mm = np.abs(header.get_zooms()[:3])
    return _declared_affine(shape, spacing_mm, orientation), f"no orientation on file; {orientation} was declared"


def _volume_shape(source: Any, name: str) -> tuple[int, ...]:
    """The three dimensions, after checking that the file holds one volume of intensities of a sensible size."""
    shape = tuple(int(length) for length in getattr(source, "shape", ()))  # a surface file has no shape
    dimensions = " x ".join(map(str, shape))
    if prod(shape[3:]) != 1:
        raise InputError(f"{name} is a 4D series ({dimensions}); give one volume")
    if len(shape) < 3 or min(shape[:3]) < FEWEST_SLICES:
        raise InputError(f"{name} is not a 3D volume ({dimensions})")
    if prod(shape) > MOST_VOXELS:
        raise InputError(f"{name} claims {dimensions} voxels; the limit is {MOST_VOXELS // 10**6} million")
    if source.get_data_dtype().kind not in "iuf":  # signed, unsigned or floating point
        raise InputError(f"{name} holds colour or complex values, not intensities")
    return shape[:3]


def _has_possible_voxels(grid: Grid) -> bool:
    if not np.isfinite(grid.affine).all():
        return False
    if grid.spacing_mm.min() <= SMALLEST_SPACING_MM or grid.spacing_mm.max() >= LARGEST_SPACING_MM:
        return False
    return grid.voxel_ml > 0


def read_header(path: Path, orientation: str | None = None) -> Header:
    """Check an image without reading its voxels. `orientation`, such as "LAS", is for files that record none."""
    with _explaining_read_errors(path):
        source = nib.load(path)
        shape = _volume_shape(source, path.name)
        affine, note = _affine(source, path.name, shape, orientation)
    grid = Grid(shape, np.asarray(affine, float))
    if not _has_possible_voxels(grid):
        sizes = " x ".join(f"{size:.3g}" for size in grid.spacing_mm)
        raise InputError(f"{path.name} has impossible voxel sizes ({sizes} mm)")
    return Header(grid, note, source)


def read_image(path: Path, orientation: str | None = None) -> Image:
    """A 3D image as float32, with the file's scaling applied and an affine in millimetres."""
    header = read_header(path, orientation)
    with _explaining_read_errors(path):
        intensities = header.source.get_fdata(dtype=np.float32)
        return Image(intensities.reshape(header.grid.shape), header.grid.affine)


def read_labels(path: Path, orientation: str | None = None) -> Image:
    """A label image, rounded to the smallest unsigned type that holds it. Negative and non-finite values become 0."""
    image = read_image(path, orientation)
    labels = np.rint(np.nan_to_num(image.data, posinf=0)).clip(0)
    smallest_type = np.min_scalar_type(int(labels.max()))
    return image.like(np.ascontiguousarray(labels, smallest_type))


def as_nifti(data: Array, affine: Array, space: str = "scanner") -> nib.Nifti1Image:
    """A NIfTI image in millimetres, with equal sform and qform. `space` is their code, such as "mni"."""
    image = nib.Nifti1Image(data, affine)
    image.set_qform(affine, space)
    image.set_sform(affine, space)
    image.header.set_xyzt_units("mm")
    return image


def write_image(path: Path, image: Image, *, step: float | None = None, space: str = "scanner") -> None:
    """Write NIfTI in the image's own type, or as uint8 for a mask.

    With `step`, the image holds integers, and other programs read each of them as that many times `step`.
    """
    data = image.data.astype(np.uint8) if image.data.dtype == bool else image.data
    nifti = as_nifti(data, image.affine, space)
    if step:
        nifti.header.set_slope_inter(step, 0)
    with atomic(path) as partial:
        nib.save(nifti, partial)


def read_stored(path: Path) -> Image:
    """The values in a file that `write_image` wrote, in their stored type and not multiplied by `step`."""
    source: Any = nib.load(path)
    return Image(np.ascontiguousarray(source.dataobj.get_unscaled()), source.affine)
