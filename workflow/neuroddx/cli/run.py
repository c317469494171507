"""`neuroddx run`."""

from pathlib import Path

import typer

from neuroddx.cli.options import Cores, Profile
lazy from neuroddx.cli.launch import run_config_file


def run(context: typer.Context, config: Path, cores: Cores = None, profile: Profile = None) -> None:
    """Check a cohort and run it. Other flags go to Snakemake."""
    run_config_file(config, cores, profile, context.args)
