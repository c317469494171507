"""The one way in which a step of a scan is run: for the workflow, for `neuroddx segment` and for the API."""

import importlib
import resource
import time
import traceback

from neuroddx.errors import InputError
from neuroddx.io.files import PARTIAL, remove
from neuroddx.io.records import Cost, ScanRecord, read_record, write_record
from neuroddx.pipeline.jobs import Job
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.steps import ScanStep, steps_before

TEMPORARY_FAILURES = (OSError, MemoryError, ImportError)


def clear_step(step: ScanStep, files: ScanFiles) -> None:
    """Remove what the step made earlier, and the person's page, which showed it."""
    for path in (files.record(step), files["page"], *(files[name] for name in step.outputs)):
        remove(path)
        remove(path.with_name(PARTIAL + path.name))


def start_record(step: ScanStep, files: ScanFiles, job: Job) -> ScanRecord:
    """The record of the step before, with this step's job added."""
    earlier = steps_before(step)
    record = read_record(files.record(earlier[-1])) if earlier else ScanRecord()
    record.jobs[step.name] = job.model_dump()
    return record


def _do(step: ScanStep, files: ScanFiles, job: Job, record: ScanRecord) -> None:
    start = time.monotonic()
    importlib.import_module(f"neuroddx.pipeline.scan.{step.name}").run(files, job, record)
    record.files[step.name] = [name for name in step.outputs if files[name].exists()]
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    record.cost[step.name] = Cost(seconds=round(time.monotonic() - start, 2), peak_mb=peak_mb)


def run_step(step: ScanStep, files: ScanFiles, job: Job) -> ScanRecord:
    """Do the step in this process and write its record, also if it fails. An earlier step's failure is passed on."""
    record = start_record(step, files, job)
    clear_step(step, files)
    try:
        if record.status == "ok":
            _do(step, files, job, record)
    except Exception as error:
        if isinstance(error, InputError):
            reason = str(error)
        else:
            reason = f"{step.name} stopped with {type(error).__name__}: {error}"
            traceback.print_exc()
        record.fail(step.name, " ".join(reason.split()), temporary=isinstance(error, TEMPORARY_FAILURES))
        clear_step(step, files)
    write_record(files.record(step), record)
    return record
