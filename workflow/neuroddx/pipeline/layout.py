"""Where everything is in an output folder. docs/outputs.md describes the files."""

from dataclasses import dataclass
from pathlib import Path

from neuroddx.pipeline.steps import SCAN_STEPS, Output, ScanStep

REPORT = "report.html"
PREDICTIONS = "predictions.tsv"
QC_TABLE = "qc/subjects.tsv"
VOLUMES = "features/volumes.tsv"
LESIONS = "features/lesions.tsv"
LAMPE = "features/lampe.tsv"
GRADINGS = "features/grading.tsv"
FEATURES = "features/features.tsv"
FEATURE_DESCRIPTIONS = "features/features.json"
EVALUATION = "evaluation"
FIGURES = "figures"
MODEL = "model"
SHAREABLE_MODEL = "model-shareable"
SIMULATED = "simulated"
OUTDATED = "outdated"

SETTINGS = "provenance/settings.json"
SUBJECTS = "provenance/subjects.json"
VERSIONS = "provenance/versions.json"
MODEL_KEY = "provenance/model_key.tsv"
IMAGING_START = "provenance/scans.json"
STAMPS = "provenance/ready"

STUDY = "work/study.pickle"
SUMMARY = "work/summary.pickle"
GRAMS = "work/grams"

# All that follows from the diagnoses.
COHORT_RESULTS = (
    REPORT,
    PREDICTIONS,
    FIGURES,
    EVALUATION,
    MODEL,
    SHAREABLE_MODEL,
    MODEL_KEY,
    FEATURES,
    FEATURE_DESCRIPTIONS,
    GRADINGS,
)
SIMULATED_IMAGES = ("T1w", "FLAIR", "dseg", "lesions")
SCAN_OUTPUTS = {**step.outputs for step in SCAN_STEPS} | {"page": Output("report.html", folder="")}


def split_file(split: str, stage: str) -> str:
    return f"work/splits/{split}/{stage}.pickle"


@dataclass(frozen=True)
class ScanFiles:
    """The files of one scan, such as `files["dseg"]`. `key` is `sub-ID` or `sub-ID_ses-S`."""

    root: Path
    key: str

    def __getitem__(self, name: str) -> Path:
        output = SCAN_OUTPUTS[name]
        return self.root / self.key.replace("_", "/") / output.folder / f"{self.key}_{output.ending}"

    @property
    def conformed(self) -> Path:
        """The images between the first step and the second, which are not kept."""
        return self.root / f"work/conformed/{self.key}.npz"

    def record(self, step: ScanStep) -> Path:
        return self.root / f"provenance/records/{self.key}/{step.name}.json"

    def log(self, step: ScanStep) -> Path:
        return self.root / f"logs/{self.key}/{step.name}.log"
