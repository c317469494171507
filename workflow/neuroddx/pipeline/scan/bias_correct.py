"""N4, on T1 and FLAIR."""

import numpy as np

from neuroddx.atlases.common import common
from neuroddx.imaging.preprocess.bias import correct_bias
from neuroddx.imaging.registration.template import template_mask_on
from neuroddx.io.files import load
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.records import Record
from neuroddx.pipeline.scan.stored import Job, write_intensities


def run(files: ScanFiles, job: Job, record: Record) -> None:
    images = load(files.conformed)
    brain = template_mask_on(images["t1"].grid, np.array(record["template_to_subject"]), common().template)
    for name, image in images.items():
        if image:
            write_intensities(files, name, correct_bias(image, brain))
