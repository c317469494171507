"""What a scan's records say of earlier runs. Reading them changes nothing.

Snakemake decides what reruns from file times and from its own notes in `.snakemake`. Copying a study upsets the
times, the notes can be lost, and a profile can tell Snakemake to ignore them. The records are then still right.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from neuroddx.io.records import ScanRecord, read_record
from neuroddx.pipeline.jobs import Job
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.steps import SCAN_STEPS


@dataclass
class History:
    """It is read as far as the first step that has to run. Snakemake reruns the later ones for that reason alone."""

    finished: set[str] = field(default_factory=set)  # steps that need not run
    missing: list[Path] = field(default_factory=list)  # the first absent record, or that step's absent files
    outdated_step: str | None = None  # its record is there, but is of another job, interrupted or unreadable
    retry: bool = False  # whether that step must run although nothing has changed
    # Steps that were done from the very record before theirs, although that file's time is later than their own files'.
    only_look_old: set[str] = field(default_factory=set)


def _follows(record: ScanRecord, previous: ScanRecord) -> bool:
    """Whether it was made from that very record. Each run of a step has its own cost, which later records copy."""
    return all(record.jobs.get(step) == job for step, job in previous.jobs.items()) and all(
        record.cost.get(step) == cost for step, cost in previous.cost.items()
    )


def read_history(files: ScanFiles, jobs: Mapping[str, Job]) -> History:
    history = History()
    previous, previous_time = ScanRecord(), 0
    for step in SCAN_STEPS:
        path = files.record(step)
        try:
            record = read_record(path)
        except FileNotFoundError:
            history.missing = [path]
            break
        except ValidationError:
            history.outdated_step, history.retry = step.name, True
            break
        if record.status == "interrupted" or record.jobs.get(step.name) != jobs[step.name].model_dump():
            history.outdated_step, history.retry = step.name, record.status == "interrupted"
            break
        outputs = [files[name] for name in record.files.get(step.name, [])]
        history.missing = [output for output in outputs if not output.exists()]
        if history.missing or not _follows(record, previous):
            break
        history.finished.add(step.name)
        times = [file.stat().st_mtime_ns for file in (path, *outputs)]
        if previous_time > min(times):
            history.only_look_old.add(step.name)
        previous, previous_time = record, times[0]
    return history
