"""One scan, in one process: the workflow's own steps, with no scheduler and one start-up."""

import json
import time
from pathlib import Path

from neuroddx.atlases.cache import prepared_path
from neuroddx.atlases.choice import choose_atlases
from neuroddx.config.load import Config
from neuroddx.config.subjects import Row
from neuroddx.core.parallel import using
from neuroddx.core.progress import say
from neuroddx.io.files import read_json, remove
from neuroddx.pipeline import layout
from neuroddx.pipeline.cohort import fetch_atlases, prepare_library, tabulate
from neuroddx.pipeline.cohort.context import Context, Scan
from neuroddx.pipeline.layout import SCAN_STEPS, ScanFiles
from neuroddx.pipeline.output import claim, release, write_plan
from neuroddx.pipeline.patient_page import write_patient_page
from neuroddx.pipeline.plan import Plan
from neuroddx.pipeline.runner.supervisor import run_step


def _others(root: Path, plan: Plan) -> list[Row]:
    """Scans segmented into this folder before stay in its tables, if they had the same atlases."""
    if not (root / layout.SUBJECTS).exists() or Context(root).atlases.maps_key != plan.atlases.maps_key:
        return []
    return [
        row
        for row in read_json(root / layout.SUBJECTS)
        if row["key"] not in plan.jobs and ScanFiles(root, row["key"]).record("measure").exists()
    ]


def segment(config: Config, row: Row, cores: int | None) -> Scan:
    with using(cores):
        return _segment(config, row)


def _segment(config: Config, row: Row) -> Scan:
    plan = Plan(config, [row], choose_atlases(config), [])
    root, files = plan.output, ScanFiles(plan.output, row["key"])
    claim(root, "segment")
    try:
        write_plan(Plan(config, [*_others(root, plan), row], plan.atlases, []))
        if not all(prepared_path(key).exists() for key in (plan.atlases.library_key, plan.atlases.maps_key)):
            say("Preparing the atlas library; this happens once.")
            fetch_atlases.run(root)
            prepare_library.run(root)
        remove(files.record("measure"))
        for step in SCAN_STEPS:
            start = time.monotonic()
            if run_step(step, files, json.loads(plan.job(step, files.key)))["status"] == "ok":
                say(f"{step}: {time.monotonic() - start:.1f} s")
        tabulate.run(root)
        context = Context(root)
        write_patient_page(context, context.scans[-1], None)
        return context.scans[-1]
    finally:
        remove(files.conformed.parent)
        release(root)
