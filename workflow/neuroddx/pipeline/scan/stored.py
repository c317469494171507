"""Read back what earlier steps stored for a scan."""

import numpy as np

from neuroddx.atlases.common import BRAIN
from neuroddx.core.geometry import Grid, Image, bounding_box
from neuroddx.imaging.regions import Regions
from neuroddx.imaging.registration.template import Alignment
from neuroddx.io.files import atomic
from neuroddx.io.images import read_image, read_stored, write_image
from neuroddx.io.records import ScanRecord
from neuroddx.io.transforms import read_warp
from neuroddx.pipeline.layout import ScanFiles

INTENSITY_STEP = 1 / 256  # of white matter's intensity, which is well under any scan's noise
BRAIN_MARGIN_MM = 5


def write_conformed(files: ScanFiles, images: dict[str, Image]) -> None:
    """By modality, all on one grid. Not as NIfTI, which would round the affine."""
    arrays = {modality: image.data for modality, image in images.items()}
    with atomic(files.conformed) as partial:
        np.savez(partial, allow_pickle=False, affine=images["t1"].affine, **arrays)


def read_conformed(files: ScanFiles) -> dict[str, Image]:
    with np.load(files.conformed) as arrays:
        return {name: Image(arrays[name], arrays["affine"]) for name in arrays if name != "affine"}


def write_intensities(files: ScanFiles, modality: str, image: Image) -> None:
    """Rounded up, so that a voxel with any signal keeps some."""
    steps = np.ceil(image.data / INTENSITY_STEP).clip(0, np.iinfo(np.int16).max).astype(np.int16)
    write_image(files[modality], image.like(steps), step=INTENSITY_STEP)


def read_intensities(files: ScanFiles, modality: str) -> Image:
    """The bias-corrected head on the working grid."""
    image = read_image(files[modality])
    return image.like(np.ascontiguousarray(image.data))


def native_grid(record: ScanRecord) -> Grid:
    return Grid(tuple(record.native_shape), np.array(record.native_affine))


def read_brain(files: ScanFiles, modality: str = "t1") -> Image:
    """A corrected image, cropped to the brain and zero outside it. A T1 is positive all through the brain."""
    image = read_intensities(files, modality)
    mask = read_stored(files["masks"]).data == BRAIN
    data = np.maximum(image.data, INTENSITY_STEP) if modality == "t1" else image.data
    return image.like(data * mask).crop(bounding_box(mask, round(BRAIN_MARGIN_MM / image.grid.voxel_mm)))


def read_region_codes(files: ScanFiles, regions: Regions) -> Image:
    """The fused labels on the working grid, as codes and not as the library's numbers."""
    labels = read_stored(files["labels"])
    return labels.like(regions.encode(labels.data))


def read_alignment(files: ScanFiles, record: ScanRecord) -> Alignment:
    template_to_subject = read_warp(files["to_mni_affine"], files["to_mni_field"])
    subject_to_template = read_warp(files["from_mni_affine"], files["from_mni_field"])
    return Alignment(template_to_subject, subject_to_template, record.qc["template_match"])
