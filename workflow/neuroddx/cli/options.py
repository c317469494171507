"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

lazy from neuroddx.atlases.cache import settle_cache
lazy from neuroddx.core.parallel import available_cores, limit_threads

Cores = Annotated[int | None, typer.Option("--cores", "-c", min=1, help="Cores to use; all by default.")]
Out = Annotated[Path, typer.Option(help="The output folder.")]
Profile = Annotated[str | None, typer.Option(help="slurm, cluster-generic or a Snakemake profile folder.")]
Library = Annotated[str | None, typer.Option(help="neuromorphometrics30, builtin or a folder.")]
Orientation = Annotated[str | None, typer.Option(help="The voxel axes, such as LAS, of files that record none.")]


def set_threads_and_cache(cores: int | None, out: Path | None = None) -> None:
    """Call it before NumPy and numba are imported, since they read both only then."""
    limit_threads(cores or available_cores())
    settle_cache(out / ".cache" if out else None)
