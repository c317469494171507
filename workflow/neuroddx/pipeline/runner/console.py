"""What a run says in the terminal, round Snakemake's own lines."""

import logging
import math

from neuroddx.core.progress import say
from neuroddx.io.records import read_record
from neuroddx.pipeline.layout import QC_TABLE, ScanFiles
from neuroddx.pipeline.plan import Plan
from neuroddx.pipeline.resources import Resources
from neuroddx.pipeline.steps import LAST_STEP

MOST_FAILURES_NAMED = 50
SECONDS_BETWEEN_PROGRESS = 10
LINES_ABOUT_EACH_JOB = ("Select jobs", "Execute ", "Finished job", "Touching output", "Removing temporary", "Job stats")


def announce(plan: Plan, resources: Resources) -> None:
    for remark in plan.remarks:
        say(remark)
    if not plan.settings.model:
        cost = f"{len(plan.splits)} splits, about {math.ceil(resources.cross_validation_core_minutes)} core-minutes"
        say(f"{len(plan.scans)} scans, then cross-validation in {cost}.")


def name_failures(plan: Plan) -> None:
    failures = []
    for key, row in plan.scans.items():
        path = ScanFiles(plan.settings.output, key).record(LAST_STEP)
        if path.exists() and (record := read_record(path)).status != "ok":
            failures.append(f"FAILED {row.participant_id} ({key}): {record.reason}")
    for failure in failures[:MOST_FAILURES_NAMED]:
        say(failure)
    if failures:
        say(f"{len(failures)} of {len(plan.scans)} scans failed; {QC_TABLE} lists them.")


class ProgressOnly(logging.Filter):
    """Drops Snakemake's lines about each job, and lets its progress through every few seconds."""

    last_shown = -math.inf

    def filter(self, record: logging.LogRecord) -> bool:
        if hasattr(record, "done") and hasattr(record, "total"):
            if record.created - self.last_shown < SECONDS_BETWEEN_PROGRESS and record.done < record.total:
                return False
            self.last_shown = record.created
        return record.levelno > logging.INFO or not str(record.msg).startswith(LINES_ABOUT_EACH_JOB)
