"""Prepare the run's library and its maps in template space, unless the cache has them."""

from pathlib import Path

from pydantic import TypeAdapter

from neuroddx.atlases.cache import prepared_path
from neuroddx.atlases.choice import AtlasChoice
lazy from neuroddx.atlases.library import library
lazy from neuroddx.atlases.maps import maps


def prepare(atlases: AtlasChoice) -> None:
    if not prepared_path(atlases.library_key).exists():
        library(atlases)
    if not prepared_path(atlases.maps_key).exists():
        maps(atlases)


def run(root: Path, atlases_json: str) -> None:
    prepare(TypeAdapter(AtlasChoice).validate_json(atlases_json))
