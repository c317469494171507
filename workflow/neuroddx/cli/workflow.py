"""Hand a config to Snakemake."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import yaml

from neuroddx.config.load import from_file, from_values, resolve
from neuroddx.core.bundle import ROOT
from neuroddx.core.parallel import available_cores
from neuroddx.core.progress import say
from neuroddx.errors import InputError
from neuroddx.io.files import write_text
from neuroddx.pipeline.check import missing_programs, scan_problems
from neuroddx.pipeline.launch import DEMO, load_config
from neuroddx.pipeline.output import claim, release
from neuroddx.pipeline.plan import Plan, make_plan, survey, with_model_settings


def _written(values: Mapping[str, Any], task: str) -> Path:
    root = Path(values["output"])
    claim(root, task)
    write_text(root / "provenance" / "config.yaml", yaml.safe_dump(dict(values), sort_keys=False))
    release(root)
    return root / "provenance" / "config.yaml"


def demo_config(folder: Path) -> Path:
    return _written(from_file(DEMO) | {"output": str(folder.resolve())}, "run")


def predict_config(values: Mapping[str, Any]) -> Path:
    given = from_values(values, Path.cwd())
    make_plan(resolve([with_model_settings(given)], Path.cwd()))  # refuse before anything is written
    return _written(given, "predict")


def check_config(path: Path) -> tuple[Plan, list[str]]:
    """Raises if the run cannot start, naming every problem. Otherwise gives those that only fail single scans."""
    plan, problems = survey(load_config([path]))
    problems, scans = problems + missing_programs(plan), scan_problems(plan)
    if problems:
        raise InputError("\n".join(problems + scans))
    return plan, scans


def run_workflow(path: Path, cores: int | None, profile: str | None, flags: Sequence[str]) -> NoReturn:
    plan, problems = check_config(path)
    for problem in problems:
        say(f"warning: {problem}")
    claim(plan.output, "predict" if plan.model else "run")
    release(plan.output)
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "--snakefile",
        str(ROOT / "Snakefile"),
        "--configfile",
        str(path.absolute()),
        "--directory",
        str(plan.output),
    ]
    if profile:
        bundled = ROOT / "workflow" / "profiles" / profile
        command += ["--profile", str(bundled if bundled.is_dir() else profile)]
    if cores or not profile:
        command += ["--cores", str(cores or available_cores())]
    if not (flags or profile):
        command += ["--quiet", "rules", "host", "reason"]
    os.execv(sys.executable, [*command, *flags])
