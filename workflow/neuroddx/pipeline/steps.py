"""The steps that every scan goes through, in order. This is the one place where a step is declared.

Each becomes a Snakemake rule of its name, and is done by `run` in the module of its name in `pipeline.scan`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from neuroddx.atlases.choice import PREPARATION_VERSION
from neuroddx.pipeline.jobs import ConformJob, Job, LibraryJob, MapsJob, ScanInputs, StripJob

MNI = "MNI152NLin2009cAsym"
TO_MNI = f"from-T1w_to-{MNI}_mode-image"
FROM_MNI = f"from-{MNI}_to-T1w_mode-image"


@dataclass(frozen=True)
class Output:
    """A file in a scan's folder: `sub-ID/[ses-S/]<folder>/sub-ID[_ses-S]_<ending>`."""

    ending: str
    folder: str = "anat"
    needs_flair: bool = False


@dataclass(frozen=True)
class ScanStep:
    name: str
    summary: str
    version: int  # raise it when the step's results change: it then reruns, with every later step
    memory_mb: int  # to ask of a cluster; docs/benchmarks.md has what a 1 mm scan takes
    job_type: type[Job] = Job
    outputs: Mapping[str, Output] = field(default_factory=dict)

    def job(self, inputs: ScanInputs) -> Job:
        return self.job_type.of(self.version, inputs)


SCAN_STEPS = (
    ScanStep(
        "conform",
        "Find the head, put it on a cubic grid, and align FLAIR to it.",
        version=1,
        memory_mb=2000,
        job_type=ConformJob,
        outputs={"flair_transform": Output("from-FLAIR_to-T1w_mode-image_xfm.txt", needs_flair=True)},
    ),
    ScanStep(
        "bias_correct",
        "Remove shading with N4.",
        version=1,
        memory_mb=1200,
        outputs={
            "t1": Output("res-work_desc-preproc_T1w.nii.gz"),
            "flair": Output("res-work_desc-preproc_FLAIR.nii.gz", needs_flair=True),
        },
    ),
    ScanStep(
        "skull_strip",
        "Find the brain and intracranial masks.",
        version=1,
        memory_mb=1500,
        job_type=StripJob,
        outputs={
            "brain_mask": Output("desc-brain_mask.nii.gz"),
            "icv_mask": Output("desc-icv_mask.nii.gz"),
            "masks": Output("res-work_desc-masks_dseg.nii.gz"),
        },
    ),
    ScanStep(
        "register",
        "Register the brain to MNI152: affine, then B-spline.",
        version=1,
        memory_mb=1000,
        outputs={
            "to_mni_affine": Output(f"{TO_MNI}_desc-affine_xfm.txt"),
            "to_mni_field": Output(f"{TO_MNI}_desc-warp_xfm.nii.gz"),
            "from_mni_affine": Output(f"{FROM_MNI}_desc-affine_xfm.txt"),
            "from_mni_field": Output(f"{FROM_MNI}_desc-warp_xfm.nii.gz"),
        },
    ),
    ScanStep(
        "normalise",
        "Normalise intensities by Nyul's landmarks, in template space.",
        version=1,
        memory_mb=1200,
        outputs={
            "mni_t1": Output(f"space-{MNI}_desc-nyul_T1w.nii.gz"),
            "mni_flair": Output(f"space-{MNI}_desc-nyul_FLAIR.nii.gz", needs_flair=True),
        },
    ),
    ScanStep(
        "fuse_labels",
        "Label the regions by multi-atlas fusion with EM refinement.",
        version=1,
        memory_mb=3000,
        job_type=LibraryJob,
        outputs={
            "dseg": Output("dseg.nii.gz"),
            "dseg_table": Output("dseg.tsv"),
            "labels": Output("res-work_dseg.nii.gz"),
        },
    ),
    ScanStep(
        "parcellate_wm",
        "Cut the white matter into subregions, and find the lesions in them.",
        version=1,
        memory_mb=1200,
        job_type=MapsJob,
        outputs={
            "parcels": Output("res-work_desc-wm_dseg.nii.gz"),
            "parcel_table": Output("res-work_desc-wm_dseg.tsv"),
            "lesions": Output("res-work_desc-lesion_mask.nii.gz", needs_flair=True),
        },
    ),
    ScanStep(
        "measure",
        "Leave out what the scan does not cover, judge its quality, and draw the overlay.",
        version=1,
        memory_mb=1500,
        job_type=MapsJob,
        outputs={"overlay": Output("qc.png", folder="figures")},
    ),
)
STEP_BY_NAME = {step.name: step for step in SCAN_STEPS}
FIRST_STEP = SCAN_STEPS[0]
LAST_STEP = SCAN_STEPS[-1]


def steps_before(step: ScanStep) -> tuple[ScanStep, ...]:
    return SCAN_STEPS[: list(STEP_BY_NAME).index(step.name)]


def imaging_versions() -> dict[str, int]:
    """What a saved model records of how its scans were measured."""
    return {"prepare_atlases": PREPARATION_VERSION} | {step.name: step.version for step in SCAN_STEPS}
