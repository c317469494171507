"""What the Snakefile calls before it defines any rule."""

import atexit
import math
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from neuroddx.atlases.cache import prepared_path, settle_cache
from neuroddx.atlases.packs import is_fetched
from neuroddx.bundle import ROOT
from neuroddx.errors import InputError
from neuroddx.io.records import failures, redo_from
from neuroddx.layout import ScanFiles
from neuroddx.planning.config import SOURCES, Config, from_file, from_values, merged, resolve
from neuroddx.planning.output import claim, write_plan
from neuroddx.planning.plan import Plan, make_plan, with_model_settings
from neuroddx.progress import say

RETRIES = 1
DEMO = ROOT / "config" / "demo.yaml"


def load_config(files: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Config:
    """Later files override earlier ones. With none, the clone's own config is read, or the demo's if it names no cohort."""
    extra = from_values(overrides or {}, Path.cwd())
    if not files:
        files = [ROOT / "config" / "config.yaml"]
        if not any(source in from_file(files[0]) | extra for source in SOURCES):
            say("config/config.yaml names no cohort, so this runs the simulated demo, config/demo.yaml.")
            files = [DEMO]
    given = merged(*(from_file(Path(file)) for file in files), extra)
    return resolve([with_model_settings(given)], Path(files[-1]).absolute().parent)


def _forget_what_is_gone(plan: Plan) -> None:
    """Snakemake sees only records and markers, so drop those that no longer stand for anything."""
    gone = [part for part, key in plan.cache_keys.items() if not prepared_path(key).exists()]
    gone += ["library"] * (not prepared_path(plan.atlases.library_key).exists())
    gone += ["packs"] * (not all(map(is_fetched, plan.atlases.packs)))
    for part in gone:
        (plan.output / plan.marker(part)).unlink(missing_ok=True)
    for key in plan.jobs:
        files = ScanFiles(plan.output, key)
        if step := redo_from(files):
            files.record(step).unlink(missing_ok=True)


def _name_failures(plan: Plan) -> None:
    failed = failures(plan.output, plan.jobs)
    for key, reason in list(failed.items())[:50]:
        say(f"FAILED {plan.jobs[key]['participant_id']} ({key}): {reason}")
    if failed:
        say(f"{len(failed)} of {len(plan.jobs)} scans failed; qc/subjects.tsv lists them.")


def plan_workflow(
    files: Sequence[Path], overrides: Mapping[str, Any], directory: Path | None, *, submitting: bool
) -> Plan:
    """Cluster jobs plan again, but only the submitting process writes anything."""
    plan = make_plan(load_config(files, overrides))
    if directory and Path.cwd() != plan.output:
        raise InputError("--directory is not used here; set `output` in the config")
    settle_cache(plan.output / "work" / "cache")
    if submitting:
        claim(plan.output, "predict" if plan.model else "run")
        write_plan(plan)
        _forget_what_is_gone(plan)
        for remark in plan.remarks:
            say(remark)
        if not plan.model:
            say(
                f"{len(plan.jobs)} scans; cross-validation has {len(plan.splits)} splits and should take about {math.ceil(plan.cross_validation_minutes)} core-minutes."
            )
        atexit.register(_name_failures, plan)
    return plan


def step_function(in_conda: bool) -> str:
    """The shell function behind every rule. Kept out of the rules, it lets an install move and rerun nothing."""
    python, script = "python" if in_conda else sys.executable, Path(__file__).parents[1] / "steps" / "main.py"
    cache = " ".join(
        f"{name}={shlex.quote(os.environ[name])}" for name in ("NEURODDX_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR")
    )
    return f'set -euo pipefail; step() {{ {cache} {shlex.quote(python)} -P {shlex.quote(str(script))} "$@"; }}; '
