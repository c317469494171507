"""Prepare the run's library and its template-space maps."""

from pathlib import Path

from neuroddx.atlases.cache import prepared_path
from neuroddx.atlases.library import library
from neuroddx.atlases.maps import maps
from neuroddx.pipeline.cohort.context import Context


def run(root: Path) -> None:
    choice = Context(root).atlases
    for key, prepare in ((choice.library_key, library), (choice.maps_key, maps)):
        if not prepared_path(key).exists():
            prepare(choice)
