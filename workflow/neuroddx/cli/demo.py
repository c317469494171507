"""`neuroddx demo`."""

from pathlib import Path

import typer

from neuroddx.cli.options import Cores, Profile
lazy from neuroddx.cli.launch import run_layer
lazy from neuroddx.config.load import layer_from_file
lazy from neuroddx.pipeline.snakefile import DEMO_CONFIG


def demo(context: typer.Context, folder: Path, cores: Cores = None, profile: Profile = None) -> None:
    """Simulate a small cohort and run everything on it. Needs no network."""
    run_layer({**layer_from_file(DEMO_CONFIG), "output": str(folder.resolve())}, cores, profile, context.args)
