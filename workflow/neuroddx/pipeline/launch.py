"""What the Snakefile calls before it defines any rule."""

import atexit
import gc
import logging
import math
import os
import shlex
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from neuroddx.atlases.cache import prepared_path, settle_cache
from neuroddx.atlases.packs import is_fetched
from neuroddx.config.load import SOURCES, Config, from_file, from_values, merged, resolve
from neuroddx.core.bundle import ROOT
from neuroddx.core.progress import say
from neuroddx.errors import InputError
from neuroddx.io.files import owner_only
from neuroddx.pipeline.layout import WARM_SOCKET, ScanFiles
from neuroddx.pipeline.output import claim, write_plan
from neuroddx.pipeline.plan import Plan, make_plan, with_model_settings
from neuroddx.pipeline.records import failures

RETRIES = 1
DEMO = ROOT / "config" / "demo.yaml"
STEP_SCRIPT = Path(__file__).parent / "runner" / "main.py"
_CHATTER = ("Select jobs", "Execute ", "Finished job", "Touching output", "Removing temporary", "Job stats")


def load_config(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Config:
    """Later files override earlier ones. With none, the clone's config is read, or the demo's if it is unset."""
    extra = from_values(overrides or {}, Path.cwd())
    if not files:
        files = [ROOT / "config" / "config.yaml"]
        if not any(source in from_file(files[0]) | extra for source in SOURCES):
            say("config/config.yaml names no cohort, so this runs the simulated demo, config/demo.yaml.")
            files = [DEMO]
    given = merged(*(from_file(Path(file)) for file in files), extra)
    return resolve([with_model_settings(given)], Path(files[-1]).absolute().parent)


def _forget_what_is_gone(plan: Plan, dry: bool) -> None:
    """Snakemake sees only records and markers, so drop those that no longer stand for anything."""
    gone = [part for part, key in plan.cache_keys.items() if not prepared_path(key).exists()]
    gone += ["library"] * (not prepared_path(plan.atlases.library_key).exists())
    gone += ["packs"] * (not all(map(is_fetched, plan.atlases.packs)))
    (plan.output / WARM_SOCKET).unlink(missing_ok=True)
    for part in gone:
        (plan.output / plan.marker(part)).unlink(missing_ok=True)
    # Snakemake notices a changed step too, unless its own notes were lost. A dry run must not cost one its result.
    for key, (changed, broken) in plan.due.items():
        for step in filter(None, (broken, None if dry else changed)):
            ScanFiles(plan.output, key).record(step).unlink(missing_ok=True)


def _name_failures(plan: Plan) -> None:
    failed = failures(plan.output, plan.jobs)
    for key, reason in list(failed.items())[:50]:
        say(f"FAILED {plan.jobs[key]['participant_id']} ({key}): {reason}")
    if failed:
        say(f"{len(failed)} of {len(plan.jobs)} scans failed; qc/subjects.tsv lists them.")


def plan_workflow(
    files: Sequence[Path], overrides: Mapping[str, Any], directory: Path | None, *, submitting: bool, dry: bool
) -> Plan:
    """Cluster jobs plan again, but only the submitting process writes anything."""
    # Snakemake's jobs live for the whole run, so searching them for garbage only slows planning.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    plan = make_plan(load_config(files, overrides))
    if directory and Path.cwd() != plan.output:
        raise InputError("--directory is not used here; set `output` in the config")
    settle_cache(plan.output / ".cache")
    if submitting:
        claim(plan.output, "predict" if plan.model else "run")
        write_plan(plan, dry)
        _forget_what_is_gone(plan, dry)
        for remark in plan.remarks:
            say(remark)
        if not plan.model:
            cost = f"{len(plan.splits)} splits, about {math.ceil(plan.cross_validation_minutes)} core-minutes"
            say(f"{len(plan.jobs)} scans, then cross-validation in {cost}.")
        if not dry:
            atexit.register(_name_failures, plan)
    return plan


def name_result(plan: Plan) -> None:
    if (result := plan.output / plan.targets[-1]).exists():
        say(f"See {result}")


def start_warm_process() -> None:
    """For local jobs; see `steps.warm`. They start cold where the file system has no sockets."""
    address = Path(WARM_SOCKET)
    address.parent.mkdir(exist_ok=True)
    with socket.socket(socket.AF_UNIX) as listener, suppress(OSError):
        with owner_only():
            listener.bind(WARM_SOCKET)
        atexit.register(address.absolute().unlink, missing_ok=True)
        listener.listen(socket.SOMAXCONN)
        command = [sys.executable, "-P", str(STEP_SCRIPT), "serve", str(listener.fileno())]
        atexit.register(subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]).kill)


def calm() -> Callable[[logging.LogRecord], bool]:
    """A filter for Snakemake's log that drops its lines about each job, and shows progress every few seconds."""
    last = -math.inf

    def keep(record: logging.LogRecord) -> bool:
        nonlocal last
        if hasattr(record, "done") and hasattr(record, "total"):
            if record.created - last < 10 and record.done < record.total:
                return False
            last = record.created
        return record.levelno > logging.INFO or not str(record.msg).startswith(_CHATTER)

    return keep


def step_function(in_conda: bool) -> str:
    """The shell function behind every rule. Kept out of the rules, it lets an install move and rerun nothing."""
    command = shlex.join(["python" if in_conda else sys.executable, "-P", str(STEP_SCRIPT)])
    cache = " ".join(
        f"{name}={shlex.quote(os.environ[name])}" for name in ("NEURODDX_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR")
    )
    return f'set -euo pipefail; step() {{ {cache} {command} "$@"; }}; '
