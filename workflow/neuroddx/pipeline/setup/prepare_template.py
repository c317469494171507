"""Prepare the template and the stripping atlases."""

from pathlib import Path

from neuroddx.atlases.common import common


def run(root: Path) -> None:
    common()
