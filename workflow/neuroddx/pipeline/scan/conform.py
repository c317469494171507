"""Find the head, put it on a cubic grid, and align FLAIR to it."""

import numpy as np

from neuroddx.atlases.common import common
from neuroddx.core.geometry import Image, Warp
from neuroddx.errors import InputError
from neuroddx.imaging.preprocess.conform import Conformed, conform
from neuroddx.imaging.preprocess.flair import align_flair
from neuroddx.imaging.quality.limits import MIN_FLAIR_MATCH
from neuroddx.imaging.resampling import resample
from neuroddx.io.records import ScanRecord
from neuroddx.io.transforms import write_affine
from neuroddx.pipeline.jobs import ConformJob, InputImage
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.scan.inputs import read_input
from neuroddx.pipeline.scan.stored import write_conformed

THICKEST_SLICE_MM = 3.1  # 3 mm, with room for rounding in the header
HEAD_MASK_MM = 4.0


def _head_mask(conformed: Conformed) -> Image:
    """Where T1 and FLAIR are compared."""
    t1 = conformed.t1
    grid = t1.grid.with_spacing(HEAD_MASK_MM)
    if conformed.stripped:
        return resample(t1.like(t1.data > 0), grid)
    return resample(common().finder.surroundings, grid, Warp(np.linalg.inv(conformed.template_to_subject)))


def _aligned_flair(files: ScanFiles, source: InputImage, conformed: Conformed, record: ScanRecord) -> Image:
    aligned = align_flair(read_input(files, "flair", source, record), conformed.t1, _head_mask(conformed))
    record.qc["flair_match"] = aligned.match
    record.qc["flair_coverage"] = aligned.coverage
    if aligned.match < MIN_FLAIR_MATCH:
        raise InputError(f"it could not be aligned to the T1 (match {aligned.match:.2f})")
    write_affine(files["flair_transform"], aligned.t1_to_flair)
    return aligned.flair


def run(files: ScanFiles, job: ConformJob, record: ScanRecord) -> None:
    record.orientation = job.orientation
    record.resolution_mm = job.resolution_mm
    scan = read_input(files, "t1", job.t1, record)
    conformed = conform(scan, common().finder, job.resolution_mm)
    record.native_shape = list(scan.grid.shape)
    record.native_affine = scan.affine.tolist()
    record.template_to_subject = conformed.template_to_subject.tolist()
    record.stripped = conformed.stripped
    record.qc["head_match"] = conformed.match
    slice_mm = scan.grid.spacing_mm.max()
    if slice_mm > THICKEST_SLICE_MM:
        record.flags.append(f"the T1 has {slice_mm:.1f} mm slices, so small regions are unreliable")

    images = {"t1": conformed.t1}
    if job.flair:
        try:
            images["flair"] = _aligned_flair(files, job.flair, conformed, record)
        except InputError as error:  # it costs the scan only its FLAIR features
            record.flags.append(f"FLAIR not used: {error}")
    write_conformed(files, images)
