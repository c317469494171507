"""Download the packs that the run needs."""

from pathlib import Path

from neuroddx.atlases.packs import fetch
from neuroddx.pipeline.cohort.context import Context


def run(root: Path) -> None:
    for pack in Context(root).atlases.packs:
        fetch(pack)
