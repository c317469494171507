"""Affine and B-spline registration to MNI152."""

import numpy as np

from neuroddx.atlases.common import common
from neuroddx.imaging.registration.template import register_to_template
from neuroddx.io.transforms import write_warp
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.records import Record
from neuroddx.pipeline.scan.stored import Job, brain_only


def run(files: ScanFiles, job: Job, record: Record) -> None:
    alignment = register_to_template(brain_only(files), np.array(record["template_to_subject"]), common().template)
    write_warp(files["to_mni_affine"], files["to_mni_field"], alignment.template_to_subject)
    write_warp(files["from_mni_affine"], files["from_mni_field"], alignment.subject_to_template)
    record["qc"]["template_match"] = alignment.match
