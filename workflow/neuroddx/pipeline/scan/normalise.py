"""Normalise intensities by Nyul's landmarks, and write the images in template space that grading reads."""

from neuroddx.atlases.common import common
from neuroddx.imaging.preprocess.normalisation import T1_STANDARD, nyul, nyul_flair
from neuroddx.imaging.registration.resolution import grid_at
from neuroddx.imaging.registration.similarity import BRIGHTEST, to_bytes
from neuroddx.imaging.resampling import resample
from neuroddx.io.images import write_image
from neuroddx.io.records import ScanRecord
from neuroddx.pipeline.jobs import Job
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.scan.stored import read_alignment, read_brain

# The images are stored as bytes. Lesions are brighter than anything on T1, so FLAIR's bytes span a wider range.
BYTE_RANGES = {"t1": 1.0, "flair": 1.5}


def run(files: ScanFiles, job: Job, record: ScanRecord) -> None:
    grid = grid_at(common().grid, record.resolution_mm)
    template_to_subject = read_alignment(files, record).template_to_subject
    for modality, byte_range in BYTE_RANGES.items():
        if not record.has_file(modality):
            continue
        brain = read_brain(files, modality)
        inside = brain.data > 0
        normalised = nyul(brain, inside, T1_STANDARD) if modality == "t1" else nyul_flair(brain, inside)
        in_template = resample(brain.like(normalised.data.clip(0) * inside), grid, template_to_subject)
        as_bytes = in_template.like(to_bytes(in_template.data / byte_range))
        write_image(files[f"mni_{modality}"], as_bytes, step=byte_range * BRIGHTEST / 255, space="mni")
