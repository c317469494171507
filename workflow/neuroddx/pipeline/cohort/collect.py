"""Join the measurements to the diagnoses."""

from pathlib import Path

from neuroddx.errors import InputError
from neuroddx.evaluation.experiments import MODEL, SHAREABLE
from neuroddx.evaluation.study import Study
from neuroddx.io.files import remove, save
from neuroddx.pipeline import layout
from neuroddx.pipeline.cohort.context import Context
from neuroddx.pipeline.cohort.gram import graded_regions
from neuroddx.pipeline.cohort.measurements import cohort_of


def _set_aside(root: Path) -> None:
    """Earlier results must not pass for this run's, nor be lost if it fails. The report step removes them."""
    for name in filter(lambda name: (root / name).exists(), layout.COHORT_RESULTS):
        target = root / layout.OUTDATED / name
        target.parent.mkdir(parents=True, exist_ok=True)
        remove(target)
        (root / name).rename(target)


def check_losses(context: Context) -> None:
    tried = [scan for scan in context.scans if not scan.row.get("exclude")]
    lost, limit = len(tried) - len(context.usable), context.settings["max_failed_share"]
    if lost > limit * len(tried) + 1e-9 or not context.usable:
        raise InputError(
            f"{lost} of {len(tried)} scans failed, which is over max_failed_share ({limit:.0%}); see {layout.QC_TABLE}"
        )
    if gone := {scan.row["label"] for scan in tried} - {scan.row["label"] for scan in context.usable} - {""}:
        raise InputError(f"every scan of {', '.join(sorted(gone))} failed; see {layout.QC_TABLE}")


def run(root: Path) -> None:
    context = Context(root)
    _set_aside(root)
    check_losses(context)
    settings, scans = context.settings, context.usable
    cohort = cohort_of(scans, sorted({scan.row["label"] for scan in scans} - {""}), settings)
    regions = graded_regions(context.maps, [scan.files for scan in scans])
    save(
        root / layout.STUDY,
        Study(cohort, settings["evaluation"], regions, settings["classes"].get("vascular"), (MODEL, SHAREABLE)),
    )
