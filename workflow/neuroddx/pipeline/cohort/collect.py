"""Join the measurements to the diagnoses. Fails if too many scans were lost."""

from pathlib import Path

from neuroddx.errors import InputError
from neuroddx.evaluation.experiments import MODEL, SHAREABLE
from neuroddx.evaluation.study import Study
from neuroddx.io.files import remove, save_pickle
from neuroddx.pipeline import layout
from neuroddx.pipeline.cohort.measurements import cohort_of, features_of
from neuroddx.pipeline.cohort.region_vectors import cohort_voxels
from neuroddx.pipeline.cohort.study_folder import StudyFolder


def _set_earlier_results_aside(root: Path) -> None:
    """They must not pass for this run's, nor be lost if it fails. The rule `report` removes them."""
    for name in layout.COHORT_RESULTS:
        if (root / name).exists():
            target = root / layout.OUTDATED / name
            target.parent.mkdir(parents=True, exist_ok=True)
            remove(target)
            (root / name).rename(target)


def _check_losses(folder: StudyFolder) -> None:
    tried = [scan for scan in folder.scans if not scan.row.exclude]
    lost = len(tried) - len(folder.usable)
    limit = folder.settings.max_failed_share
    if not folder.usable or lost / len(tried) > limit:
        raise InputError(
            f"{lost} of {len(tried)} scans failed, which is over max_failed_share ({limit:.0%}); see {layout.QC_TABLE}"
        )
    lost_classes = {scan.row.label for scan in tried} - {scan.row.label for scan in folder.usable} - {""}
    if lost_classes:
        raise InputError(f"every scan of {', '.join(sorted(lost_classes))} failed; see {layout.QC_TABLE}")


def run(root: Path) -> None:
    folder = StudyFolder(root)
    _set_earlier_results_aside(root)
    _check_losses(folder)
    settings, scans = folder.settings, folder.usable
    classes = sorted({scan.row.label for scan in scans} - {""})
    cohort = cohort_of(scans, features_of(scans, settings), classes, settings.evaluation.scanner_regression)
    regions = tuple(cohort_voxels(folder))
    study = Study(cohort, settings.evaluation, regions, settings.classes.vascular, (MODEL, SHAREABLE))
    save_pickle(root / layout.STUDY, study)
