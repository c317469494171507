"""`neuroddx segment`."""

from pathlib import Path
from typing import Annotated

import typer

from neuroddx.cli.options import Cores, Library, Orientation, Out, set_threads_and_cache
from neuroddx.errors import InputError
lazy from neuroddx import api


def segment(
    t1: Path,
    out: Out,
    flair: Annotated[Path | None, typer.Option(help="The same person's FLAIR.")] = None,
    id: Annotated[str | None, typer.Option(help="The participant; by default from the T1's name.")] = None,
    library: Library = None,
    brain_mask: Annotated[Path | None, typer.Option(help="A corrected mask, used as given.")] = None,
    resolution_mm: Annotated[float | None, typer.Option(help="The working voxel size; 1 by default.")] = None,
    lampe: Annotated[bool, typer.Option("--lampe", help="Also measure Lampe's structures.")] = False,
    orientation: Orientation = None,
    cores: Cores = None,
) -> None:
    """Segment one scan."""
    set_threads_and_cache(cores, out)
    settings = {
        "atlas": {"library": library, "lampe": lampe},
        "imaging": {"resolution_mm": resolution_mm, "orientation": orientation},
    }
    scan = api.segment(t1, out, flair=flair, brain_mask=brain_mask, participant_id=id, settings=settings)
    if scan.status == "failed":
        raise InputError(f"{scan.name} failed: {scan.reason}")
    outcome = f"{scan.status}: {scan.reason}" if scan.reason else scan.status
    print(f"{scan.name}: {outcome}. See {scan.files['page']}")
