"""One scan in one process: the workflow's own steps, with no scheduler and one start-up."""

import time
from pathlib import Path

from neuroddx.atlases.cache import prepared_path
from neuroddx.atlases.choice import AtlasChoice, choose_atlases
from neuroddx.config.rows import SubjectRow
from neuroddx.config.settings import Settings
from neuroddx.core.parallel import using_cores
from neuroddx.core.progress import say
from neuroddx.io.files import remove
from neuroddx.pipeline import layout
from neuroddx.pipeline.cohort import tabulate
from neuroddx.pipeline.cohort.person_page import write_person_page
from neuroddx.pipeline.cohort.study_folder import Scan, StudyFolder
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.output_folder import claim_folder
from neuroddx.pipeline.plan import Plan
from neuroddx.pipeline.provenance import read_rows, read_settings, write_provenance
from neuroddx.pipeline.runner.scan_step import run_step
from neuroddx.pipeline.setup import fetch_atlases, prepare_library
from neuroddx.pipeline.steps import LAST_STEP, SCAN_STEPS


def _earlier_rows(root: Path, atlases: AtlasChoice) -> list[SubjectRow]:
    """Scans segmented into this folder before stay in its tables, if they had the same atlases."""
    if not (root / layout.SUBJECTS).exists() or read_settings(root).atlases.maps_key != atlases.maps_key:
        return []
    return [row for row in read_rows(root) if ScanFiles(root, row.key).record(LAST_STEP).exists()]


def _run_steps(plan: Plan, files: ScanFiles) -> None:
    remove(files.record(LAST_STEP))  # so that a scan that is stopped halfway stays out of later tables
    try:
        for step in SCAN_STEPS:
            start = time.monotonic()
            if run_step(step, files, plan.jobs(files.key)[step.name]).status == "ok":
                say(f"{step.name}: {time.monotonic() - start:.1f} s")
    finally:
        remove(files.conformed.parent)


def segment_scan(settings: Settings, row: SubjectRow, cores: int | None) -> Scan:
    root, atlases = settings.output, choose_atlases(settings)
    with using_cores(cores), claim_folder(root, "segment"):
        others = [earlier for earlier in _earlier_rows(root, atlases) if earlier.key != row.key]
        plan = Plan(settings, [*others, row], atlases, remarks=[])
        write_provenance(root, plan)
        if not all(prepared_path(key).exists() for key in (atlases.library_key, atlases.maps_key)):
            say("Preparing the atlas library; this happens once.")
            fetch_atlases.run(root, *atlases.packs)
            prepare_library.prepare(atlases)
        _run_steps(plan, ScanFiles(root, row.key))
        tabulate.run(root)
        folder = StudyFolder(root)
        scan = folder.scans[-1]
        write_person_page(folder, scan, None)
        return scan
