"""Run one step of one scan in a child process, so that whatever happens to it ends in a record.

Imports only the standard library: when memory runs out, it is the child that is killed.
"""

import gc
import importlib
import json
import os
import resource
import signal
import sys
import time
import traceback
from pathlib import Path
from typing import Any

from neuroddx.errors import InputError
from neuroddx.io.files import PARTIAL, read_json, remove, write_json
from neuroddx.pipeline.layout import SCAN_STEPS, SETTINGS, ScanFiles
from neuroddx.pipeline.records import Record, first_record


def _clear(files: ScanFiles, step: str) -> None:
    for path in (files.record(step), files["page"], *(files[name] for name in SCAN_STEPS[step])):
        remove(path)
        remove(path.with_name(PARTIAL + path.name))


def _begun(step: str, files: ScanFiles, job: dict[str, Any]) -> Record:
    order = list(SCAN_STEPS)
    record: Record = read_json(files.record(order[order.index(step) - 1])) if order.index(step) else first_record()
    record["jobs"][step] = job
    return record


def _ended(record: Record, step: str, status: str, reason: str) -> Record:
    return record | {"status": status, "step": step, "reason": reason}


def run_step(step: str, files: ScanFiles, job: dict[str, Any]) -> Record:
    """Do the step in this process and write its record. An earlier step's failure is passed on."""
    record, start = _begun(step, files, job), time.monotonic()
    _clear(files, step)
    try:
        if record["status"] == "ok":
            importlib.import_module(f"neuroddx.pipeline.scan.{step}").run(files, job, record)
            record["files"][step] = [name for name in SCAN_STEPS[step] if files[name].exists()]
            record["cost"][step] = {
                "seconds": round(time.monotonic() - start, 2),
                "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
            }
    except Exception as error:
        passing = isinstance(error, OSError | MemoryError | ImportError)
        reason = str(error) if isinstance(error, InputError) else f"{step} stopped with {type(error).__name__}: {error}"
        record = _ended(record, step, "interrupted" if passing else "failed", " ".join(reason.split()))
        _clear(files, step)
        if not isinstance(error, InputError):
            traceback.print_exc()
    write_json(files.record(step), record)
    return record


def supervise(step: str, log: Path, key: str, job: str, tries_left: str) -> int:
    """The exit status for Snakemake: not zero only when a passing fault may still be retried."""
    files = ScanFiles(Path(), key)
    minutes = read_json(Path(SETTINGS))["imaging"]["timeout_minutes"]
    remove(files.record(step))
    child = os.fork()
    if child == 0:
        try:
            with log.open("w") as stream:
                os.dup2(stream.fileno(), 1)
                os.dup2(stream.fileno(), 2)
            signal.setitimer(signal.ITIMER_REAL, 60 * minutes)  # its default action ends the process
            gc.disable()  # importing the numeric libraries is a third faster without it, and arrays need none
            print(run_step(step, files, json.loads(job))["reason"] or f"{step} finished", flush=True)
        finally:
            os._exit(0)
    status = os.waitpid(child, 0)[1]
    if files.record(step).exists():
        record = read_json(files.record(step))
    else:
        number = os.WTERMSIG(status) if os.WIFSIGNALED(status) else None
        causes: dict[int | None, str] = {
            None: "could not write its result",
            signal.SIGALRM: f"took over {minutes} minutes",
            signal.SIGKILL: "was killed, most likely for lack of memory",
        }
        cause = causes.get(number) or f"crashed with signal {number}"
        record = _ended(_begun(step, files, json.loads(job)), step, "interrupted", f"{step} {cause}")
        _clear(files, step)
    if record["status"] == "interrupted" and record["step"] == step and int(tries_left) > 0:
        print(f"{key}: {record['reason']}; trying again", file=sys.stderr)
        remove(files.record(step))
        return 1
    write_json(files.record(step), record)
    if step == "conform" and record["status"] != "ok":
        files.conformed.parent.mkdir(parents=True, exist_ok=True)
        files.conformed.touch()  # Snakemake expects it
    return 0
