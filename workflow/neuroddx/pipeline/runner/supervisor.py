"""In the workflow, a scan's step runs in a child process, so that even a crash or a kill ends in a record.

The parent loads no image: when memory runs out, it is the child that is killed.
"""

import gc
import os
import signal
import sys
import traceback
from pathlib import Path

from neuroddx.io.files import remove
from neuroddx.io.records import read_record, write_record
from neuroddx.pipeline.jobs import Job
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.runner.scan_step import clear_step, run_step, start_record
from neuroddx.pipeline.steps import STEP_BY_NAME, ScanStep


def _run_in_child(step: ScanStep, files: ScanFiles, job: Job, log: Path, minutes: float) -> int:
    """The child's wait status."""
    child = os.fork()
    if child:
        return os.waitpid(child, 0)[1]
    try:
        with log.open("w") as stream:
            os.dup2(stream.fileno(), sys.stdout.fileno())
            os.dup2(stream.fileno(), sys.stderr.fileno())
        signal.setitimer(signal.ITIMER_REAL, 60 * minutes)  # its default action ends the process
        gc.disable()  # importing the numeric libraries is a third faster without it, and arrays need none
        print(run_step(step, files, job).reason or f"{step.name} finished", flush=True)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _cause_of_death(wait_status: int, minutes: float) -> str:
    if not os.WIFSIGNALED(wait_status):
        return "could not write its result"
    number = os.WTERMSIG(wait_status)
    if number == signal.SIGALRM:
        return f"took over {minutes:g} minutes"
    if number == signal.SIGKILL:
        return "was killed, most likely for lack of memory"
    return f"crashed with signal {number}"


def supervise(
    root: Path, step_name: str, log: Path, minutes: str, tries_left: str, job_json: str, *declared: str
) -> int:
    """The exit status for Snakemake: not zero only when a temporary failure may still be retried.

    `declared` are the rule's outputs, its record first. Snakemake has no optional outputs, so each that the step did
    not make, as when it failed or the scan has no FLAIR, gets an empty file. The rule `tabulate` removes those again.
    """
    step = STEP_BY_NAME[step_name]
    key = Path(declared[0]).parent.name
    files = ScanFiles(root, key)
    job = step.job_type.model_validate_json(job_json)
    remove(files.record(step))
    wait_status = _run_in_child(step, files, job, log, float(minutes))
    if files.record(step).exists():
        record = read_record(files.record(step))
    else:
        record = start_record(step, files, job)
        record.fail(step.name, f"{step.name} {_cause_of_death(wait_status, float(minutes))}", temporary=True)
        clear_step(step, files)
    if record.status == "interrupted" and record.step == step.name and int(tries_left) > 0:
        print(f"{key}: {record.reason}; trying again", file=sys.stderr)
        remove(files.record(step))
        return 1
    write_record(files.record(step), record)
    for path in map(Path, declared):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    return 0
