"""Read back what earlier steps stored for a scan."""

from typing import Any

import numpy as np

from neuroddx.core.geometry import Grid, Image, bounding_box
from neuroddx.imaging.registration.template import Alignment
from neuroddx.io.images import read_image, read_stored, write_image
from neuroddx.io.transforms import read_warp
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.records import Record

type Job = dict[str, Any]
INTRACRANIAL, BRAIN = 1, 2  # the values in the working masks
STEP = 1 / 256  # of white matter's intensity, which is well under any scan's noise


def write_intensities(files: ScanFiles, name: str, image: Image) -> None:
    write_image(files[name], image.like(np.ceil(image.data / STEP).clip(0, 2**15 - 1).astype(np.int16)), step=STEP)


def read_intensities(files: ScanFiles, name: str) -> Image:
    image = read_image(files[name])
    return image.like(np.ascontiguousarray(image.data))


def native_grid(record: Record) -> Grid:
    return Grid(tuple(record["native_shape"]), np.array(record["native_affine"]))


def brain_only(files: ScanFiles, name: str = "t1") -> Image:
    """A corrected image cropped to the brain and zero outside it. A T1 is positive all through it."""
    image, mask = read_intensities(files, name), read_stored(files["masks"]).data == BRAIN
    data = np.maximum(image.data, STEP) if name == "t1" else image.data
    return image.like(data * mask).crop(bounding_box(mask, round(5 / image.grid.voxel_mm)))


def read_alignment(files: ScanFiles, record: Record) -> Alignment:
    there, back = (read_warp(files[f"{way}_mni_affine"], files[f"{way}_mni_field"]) for way in ("to", "from"))
    return Alignment(there, back, record["qc"]["template_match"])
