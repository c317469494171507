"""Brain and intracranial masks."""

import numpy as np

from neuroddx.atlases.common import common
from neuroddx.core.geometry import Image
from neuroddx.errors import InputError
from neuroddx.imaging.morphology import solid
from neuroddx.imaging.preprocess.stripping import strip_skull
from neuroddx.imaging.quality.limits import brain_kept
from neuroddx.imaging.resampling import resample
from neuroddx.io.images import write_image
from neuroddx.io.outside import strip_outside
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.records import Record
from neuroddx.pipeline.scan.conform import read_input
from neuroddx.pipeline.scan.stored import BRAIN, INTRACRANIAL, Job, native_grid, read_intensities


def _given(files: ScanFiles, job: Job, record: Record) -> Image:
    mask, native = read_input(files, job, "brain_mask", record), native_grid(record)
    record["notes"].append("the brain mask was given")
    return Image(
        mask.data > 0.5 * min(np.nanmax(mask.data), 1), native.affine if mask.grid.matches(native) else mask.affine
    )


def run(files: ScanFiles, job: Job, record: Record) -> None:
    t1, native, intracranial = read_intensities(files, "t1"), native_grid(record), None
    if record["stripped"]:
        brain = t1.like(solid(t1.data > 0))
        record["notes"].append("already stripped, so intracranial volume is unknown")
    else:
        masks = strip_skull(t1, np.array(record["template_to_subject"]), common().heads)
        brain, intracranial = (
            masks.brain if job["stripper"] == "atlas" else strip_outside(t1, job["stripper"]),
            masks.intracranial,
        )
        record["qc"] |= {"strip_agreement": masks.agreement, "strip_match": masks.match}
    brain = _given(files, job, record) if job["brain_mask"] else brain
    working = resample(brain, t1.grid)
    if working.volume_ml < 300:
        raise InputError(f"the brain mask covers only {working.volume_ml:.0f} ml of the T1")
    if intracranial and np.mean(~intracranial.data[working.data]) > 0.08:
        intracranial = None
        record["flags"].append(
            "the brain mask reaches well past the skull that was found, so intracranial volume is unknown"
        )
    if intracranial:
        record["qc"]["brain_kept"] = brain_kept(t1, working.data, intracranial.data)
    levels = np.where(
        working.data, np.uint8(BRAIN), np.uint8(INTRACRANIAL) * intracranial.data if intracranial else np.uint8(0)
    )
    write_image(files["masks"], t1.like(levels))
    write_image(files["brain_mask"], resample(brain, native))
    record["qc"]["brain_ml"], record["icv_ml"] = working.volume_ml, None
    if intracranial:
        on_native = resample(intracranial, native)
        write_image(files["icv_mask"], on_native)
        record["icv_ml"] = on_native.volume_ml
