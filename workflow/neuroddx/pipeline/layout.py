"""Where everything is in an output folder, and the steps that every scan goes through."""

from dataclasses import dataclass
from pathlib import Path

SETTINGS, SUBJECTS, SCANS = "provenance/settings.json", "provenance/subjects.json", "provenance/scans.json"
SIMULATION, MODEL_KEY = "provenance/simulation.json", "provenance/model_key.tsv"
STUDY, SUMMARY, GRAMS = "work/study.pickle", "work/summary.pickle", "work/grams"
QC_TABLE, VOLUMES = "qc/subjects.tsv", "features/volumes.tsv"
OUTDATED, WARM_SOCKET = "outdated", "work/warm.sock"
# What follows from the diagnoses.
COHORT_RESULTS = (
    "report.html", "figures", "evaluation", "model", "model-shareable", "predictions.tsv", MODEL_KEY,
    "features/features.tsv", "features/features.json", "features/grading.tsv",
)  # fmt: skip

_MNI = "MNI152NLin2009cAsym"
_OUT, _BACK = f"anat/{{}}_from-T1w_to-{_MNI}_mode-image", f"anat/{{}}_from-{_MNI}_to-T1w_mode-image"
# Each step in order, with its files.
SCAN_STEPS: dict[str, dict[str, str]] = {
    "conform": {"flair_transform": "anat/{}_from-FLAIR_to-T1w_mode-image_xfm.txt"},
    "bias_correct": {
        "t1": "anat/{}_res-work_desc-preproc_T1w.nii.gz",
        "flair": "anat/{}_res-work_desc-preproc_FLAIR.nii.gz",
    },
    "skull_strip": {
        "brain_mask": "anat/{}_desc-brain_mask.nii.gz",
        "icv_mask": "anat/{}_desc-icv_mask.nii.gz",
        "masks": "anat/{}_res-work_desc-masks_dseg.nii.gz",
    },
    "register": {
        "to_mni_affine": f"{_OUT}_desc-affine_xfm.txt",
        "to_mni_field": f"{_OUT}_desc-warp_xfm.nii.gz",
        "from_mni_affine": f"{_BACK}_desc-affine_xfm.txt",
        "from_mni_field": f"{_BACK}_desc-warp_xfm.nii.gz",
    },
    "normalise": {
        "mni_t1": f"anat/{{}}_space-{_MNI}_desc-nyul_T1w.nii.gz",
        "mni_flair": f"anat/{{}}_space-{_MNI}_desc-nyul_FLAIR.nii.gz",
    },
    "fuse_labels": {
        "dseg": "anat/{}_dseg.nii.gz",
        "dseg_table": "anat/{}_dseg.tsv",
        "labels": "anat/{}_res-work_dseg.nii.gz",
    },
    "parcellate_wm": {
        "parcels": "anat/{}_res-work_desc-wm_dseg.nii.gz",
        "parcel_table": "anat/{}_res-work_desc-wm_dseg.tsv",
        "lesions": "anat/{}_res-work_desc-lesion_mask.nii.gz",
    },
    "measure": {"overlay": "figures/{}_qc.png"},
}
_FILES = {name: pattern for files in SCAN_STEPS.values() for name, pattern in files.items()} | {
    "page": "{}_report.html"
}


def record(step: str, scan: str = "{scan}") -> str:
    return f"provenance/records/{scan}/{step}.json"


def split_file(split: str, stage: str) -> str:
    return f"work/splits/{split}/{stage}.pickle"


@dataclass(frozen=True)
class ScanFiles:
    """A scan's key is `sub-ID` or `sub-ID_ses-S`."""

    root: Path
    key: str

    def __getitem__(self, name: str) -> Path:
        return self.root / self.key.replace("_", "/") / _FILES[name].format(self.key)

    @property
    def conformed(self) -> Path:
        return self.root / "work" / "conformed" / f"{self.key}.pickle"

    def record(self, step: str) -> Path:
        return self.root / record(step, self.key)
