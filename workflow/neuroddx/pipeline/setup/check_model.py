"""Check all of a saved model before the first scan is read."""

from pathlib import Path

from neuroddx.model.storage.folder import check_model
from neuroddx.pipeline.cohort.region_vectors import model_voxels
from neuroddx.pipeline.cohort.study_folder import StudyFolder


def run(root: Path) -> None:
    folder = StudyFolder(root)
    assert folder.settings.model
    model_voxels(check_model(folder.settings.model), folder)
