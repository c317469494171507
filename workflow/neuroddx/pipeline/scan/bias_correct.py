"""Remove shading from T1 and FLAIR with N4."""

import numpy as np

from neuroddx.atlases.common import common
from neuroddx.imaging.preprocess.bias import correct_bias
from neuroddx.imaging.registration.template import template_mask_on
from neuroddx.io.records import ScanRecord
from neuroddx.pipeline.jobs import Job
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.scan.stored import read_conformed, write_intensities


def run(files: ScanFiles, job: Job, record: ScanRecord) -> None:
    images = read_conformed(files)
    brain = template_mask_on(images["t1"].grid, np.array(record.template_to_subject), common().template)
    for modality, image in images.items():
        write_intensities(files, modality, correct_bias(image, brain))
