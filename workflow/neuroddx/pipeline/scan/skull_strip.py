"""Find the brain and intracranial masks."""

import numpy as np

from neuroddx.atlases.common import BRAIN, INTRACRANIAL, common
from neuroddx.core.geometry import Image
from neuroddx.errors import InputError
from neuroddx.imaging.morphology import largest_filled
from neuroddx.imaging.preprocess.stripping import strip_skull
from neuroddx.imaging.quality.limits import brain_kept
from neuroddx.imaging.resampling import resample
from neuroddx.io.external_programs import external_brain_mask
from neuroddx.io.images import write_image
from neuroddx.io.records import ScanRecord
from neuroddx.pipeline.jobs import InputImage, StripJob
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.scan.inputs import read_input
from neuroddx.pipeline.scan.stored import native_grid, read_intensities

# Both chosen by hand, to catch gross faults only.
SMALLEST_BRAIN_ML = 300
MOST_BRAIN_OUTSIDE_SKULL = 0.08  # as a share of the brain mask


def _users_mask(files: ScanFiles, source: InputImage, record: ScanRecord) -> Image:
    """A mask of probabilities is cut at a half. One whose header differs only by rounding takes the T1's."""
    mask = read_input(files, "brain_mask", source, record)
    native = native_grid(record)
    record.notes.append("the brain mask was given")
    inside = mask.data > 0.5 * min(np.nanmax(mask.data), 1)
    return Image(inside, native.affine if mask.grid.matches(native) else mask.affine)


def _find_masks(t1: Image, stripper: str, record: ScanRecord) -> tuple[Image, Image | None]:
    """The brain mask, and the intracranial one if there is a skull to find."""
    if record.stripped:
        record.notes.append("already stripped, so intracranial volume is unknown")
        return t1.like(largest_filled(t1.data > 0)), None
    masks = strip_skull(t1, np.array(record.template_to_subject), common().heads)
    record.qc["strip_agreement"] = masks.agreement
    record.qc["strip_match"] = masks.match
    if stripper == "atlas":
        return masks.brain, masks.intracranial
    return external_brain_mask(t1, stripper), masks.intracranial


def run(files: ScanFiles, job: StripJob, record: ScanRecord) -> None:
    t1 = read_intensities(files, "t1")
    brain, intracranial = _find_masks(t1, job.stripper, record)
    if job.brain_mask:
        brain = _users_mask(files, job.brain_mask, record)
    working_brain = resample(brain, t1.grid)
    if working_brain.volume_ml < SMALLEST_BRAIN_ML:
        raise InputError(f"the brain mask covers only {working_brain.volume_ml:.0f} ml of the T1")
    if intracranial and np.mean(~intracranial.data[working_brain.data]) > MOST_BRAIN_OUTSIDE_SKULL:
        intracranial = None
        record.flags.append(
            "the brain mask reaches well past the skull that was found, so intracranial volume is unknown"
        )

    native = native_grid(record)
    levels = np.zeros(t1.grid.shape, np.uint8)
    if intracranial:
        levels[intracranial.data] = INTRACRANIAL
        native_intracranial = resample(intracranial, native)
        write_image(files["icv_mask"], native_intracranial)
        record.icv_ml = native_intracranial.volume_ml
        record.qc["brain_kept"] = brain_kept(t1, working_brain.data, intracranial.data)
    levels[working_brain.data] = BRAIN
    write_image(files["masks"], t1.like(levels))
    write_image(files["brain_mask"], resample(brain, native))
    record.qc["brain_ml"] = working_brain.volume_ml
