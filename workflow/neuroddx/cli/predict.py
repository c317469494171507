"""`neuroddx predict`."""

from pathlib import Path
from typing import Annotated

import typer

from neuroddx.cli.options import Cores, Library, Orientation, Out, Profile
lazy from neuroddx.cli.launch import run_layer
lazy from neuroddx.config.load import layer_from_values


def predict(
    context: typer.Context,
    model: Path,
    subjects: Annotated[Path, typer.Option(help="A subject table; it needs no label.")],
    out: Out,
    library: Library = None,
    orientation: Orientation = None,
    cores: Cores = None,
    profile: Profile = None,
) -> None:
    """Predict new patients with a saved model."""
    values = {
        "model": model,
        "subjects": subjects,
        "output": out,
        "atlas": {"library": library},
        "imaging": {"orientation": orientation},
    }
    run_layer(layer_from_values(values, Path.cwd()), cores, profile, context.args)
