"""Nyul normalisation, and the template-space images that grading reads."""

from neuroddx.atlases.common import common
from neuroddx.imaging.preprocess.normalisation import T1_STANDARD, nyul, nyul_flair
from neuroddx.imaging.registration.optimise import grid_at
from neuroddx.imaging.registration.similarity import BRIGHTEST, to_bytes
from neuroddx.imaging.resampling import resample
from neuroddx.io.images import write_image
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.records import Record
from neuroddx.pipeline.scan.stored import Job, brain_only, read_alignment

# Lesions are brighter than anything on T1, so FLAIR's bytes span a wider range.
RANGES = {"t1": 1.0, "flair": 1.5}


def run(files: ScanFiles, job: Job, record: Record) -> None:
    grid, warp = grid_at(common().grid, record["resolution_mm"]), read_alignment(files, record).template_to_subject
    for name, span in RANGES.items():
        if files[name].exists():
            brain = brain_only(files, name)
            inside = brain.data > 0
            scaled = nyul(brain, inside, T1_STANDARD) if name == "t1" else nyul_flair(brain, inside)
            moved = resample(brain.like(scaled.data.clip(0) * inside), grid, warp)
            write_image(
                files[f"mni_{name}"], moved.like(to_bytes(moved.data / span)), step=span * BRIGHTEST / 255, space="mni"
            )
