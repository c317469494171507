"""Prepared atlases in the cache. Many jobs may ask for one at once, and only the first builds it."""

import pickle
from collections.abc import Callable
from typing import Any

lazy from filelock import FileLock

from neuroddx.atlases.cache import prepared_path
from neuroddx.io.files import save_pickle
lazy from neuroddx.atlases.common import Common
lazy from neuroddx.atlases.maps import Maps
lazy from neuroddx.core.geometry import Grid, Image, Warp
lazy from neuroddx.imaging.measure.parcels import Parcels
lazy from neuroddx.imaging.preprocess.head_finding import Finder
lazy from neuroddx.imaging.preprocess.stripping import HeadAtlas
lazy from neuroddx.imaging.regions import Regions
lazy from neuroddx.imaging.registration.template import Template
lazy from neuroddx.imaging.segmentation.multi_atlas import Library
lazy from neuroddx.imaging.segmentation.propagation import Atlas


class _Unpickler(pickle.Unpickler):
    """Finds our classes by name alone, so that a cache outlives a move of their modules.

    Preparing a library takes ten minutes, and models of formats 1 and 2 need the very regions that they were trained
    with. So these classes keep their names and fields, or `PREPARATION_VERSION` rises.
    """

    def find_class(self, module: str, name: str) -> Any:
        if not module.startswith("neuroddx."):
            return super().find_class(module, name)
        prepared = (Atlas, Common, Finder, Grid, HeadAtlas, Image, Library, Maps, Parcels, Regions, Template, Warp)
        return {kind.__name__: kind for kind in prepared}[name]


def load_prepared(key: str) -> Any:
    with prepared_path(key).open("rb") as stream:
        return _Unpickler(stream).load()


def cached[Value](key: str, build: Callable[[], Value]) -> Value:
    """The value stored under `key`, which the first job to ask builds while the others wait."""
    path = prepared_path(key)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                save_pickle(path, build())
    value: Value = load_prepared(key)
    return value
