"""Register the brain to MNI152: affine, then B-spline."""

import numpy as np

from neuroddx.atlases.common import common
from neuroddx.imaging.registration.template import register_to_template
from neuroddx.io.records import ScanRecord
from neuroddx.io.transforms import write_warp
from neuroddx.pipeline.jobs import Job
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.scan.stored import read_brain


def run(files: ScanFiles, job: Job, record: ScanRecord) -> None:
    alignment = register_to_template(read_brain(files), np.array(record.template_to_subject), common().template)
    # The warp that carries the template's points to the subject brings the subject's image to the template.
    write_warp(files["to_mni_affine"], files["to_mni_field"], alignment.template_to_subject)
    write_warp(files["from_mni_affine"], files["from_mni_field"], alignment.subject_to_template)
    record.qc["template_match"] = alignment.match
