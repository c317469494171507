"""Remove the earlier stamps of one part of the plan, so that going back to an earlier plan counts as a change too."""

from pathlib import Path

from neuroddx.pipeline.layout import STAMPS
from neuroddx.pipeline.output_folder import Task, describe_folder


def run(root: Path, task: Task, part: str) -> None:
    """Snakemake makes the new stamp."""
    describe_folder(root, task)  # the first job of a run, when another workflow imports this one
    for earlier in (root / STAMPS).glob(f"{part}.*.stamp"):
        earlier.unlink()
