"""Download the atlas packs that the run needs."""

from pathlib import Path

from neuroddx.atlases.packs import fetch


def run(root: Path, *packs: str) -> None:
    for pack in packs:
        fetch(pack)
