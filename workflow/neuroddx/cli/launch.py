"""Hand a run to Snakemake."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import yaml

from neuroddx.config.load import Layer
from neuroddx.config.settings import Settings
from neuroddx.core.bundle import ROOT
from neuroddx.core.parallel import available_cores
from neuroddx.core.progress import say
from neuroddx.errors import InputError
from neuroddx.io.files import fingerprint, write_text
from neuroddx.pipeline.check import check_run
from neuroddx.pipeline.output_folder import check_folder, task_of
from neuroddx.pipeline.plan import resolve_settings
from neuroddx.pipeline.snakefile import load_settings

DEFAULT_PROFILE = ROOT / "profiles" / "default" / "config.yaml"
CLUSTER_PROFILES = ROOT / "workflow" / "profiles"


def _check(settings: Settings) -> None:
    _, scan_problems = check_run(settings)
    for problem in scan_problems:
        say(f"warning: {problem}")
    check_folder(settings.output, task_of(settings))
    try:
        (settings.output / ".snakemake").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {settings.output}: {error.strerror}") from None


def _default_flags() -> list[str]:
    """Our default profile as flags, since a `profiles/default` of the user's own would take its place."""
    flags = []
    for name, value in yaml.safe_load(DEFAULT_PROFILE.read_bytes()).items():
        flags.append(f"--{name}")
        if isinstance(value, list):
            flags += value
        elif value is not True:
            flags.append(str(value))
    return flags


def _start_snakemake(
    config: Path, output: Path, cores: int | None, profile: str | None, flags: Sequence[str]
) -> NoReturn:
    command = [sys.executable, "-m", "snakemake", *_default_flags(), "--configfile", str(config.absolute())]
    command += ["--snakefile", str(ROOT / "Snakefile"), "--directory", str(output)]
    if profile:
        bundled = CLUSTER_PROFILES / profile
        command += ["--profile", str(bundled if bundled.is_dir() else profile)]
    if cores or not profile:
        command += ["--cores", str(cores or available_cores())]
    if not flags and not profile:
        command += ["--quiet", "rules", "host", "reason"]
    os.execv(sys.executable, [*command, *flags])


def run_config_file(config: Path, cores: int | None, profile: str | None, flags: Sequence[str]) -> NoReturn:
    settings = load_settings([config])
    _check(settings)
    _start_snakemake(config, settings.output, cores, profile, flags)


def run_layer(layer: Layer, cores: int | None, profile: str | None, flags: Sequence[str]) -> NoReturn:
    """For a command that has no config file. One is written among Snakemake's own notes, for cluster jobs to read."""
    settings = resolve_settings([layer], Path.cwd())
    _check(settings)
    config = settings.output / ".snakemake" / f"neuroddx-{fingerprint(layer)}.yaml"
    write_text(config, yaml.safe_dump(dict(layer)))
    _start_snakemake(config, settings.output, cores, profile, flags)
