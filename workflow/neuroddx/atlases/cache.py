"""The cache of downloads, prepared libraries and compiled kernels. Many jobs may fill it at once."""

import os
from collections.abc import Callable
from pathlib import Path

lazy from filelock import FileLock

from neuroddx.io.files import load, save


def _writable(folder: Path) -> bool:
    return os.access(next(place for place in (folder, *folder.parents) if place.exists()), os.W_OK)


def settle_cache(fallback: Path | None = None) -> Path:
    """Choose the cache for this process and its children; `fallback` serves where home is read-only."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "neuroddx"
    folder = Path(
        os.environ.get("NEURODDX_CACHE") or (home if _writable(home) or fallback is None else fallback)
    ).absolute()
    os.environ["NEURODDX_CACHE"] = str(folder)
    own = folder if _writable(folder) or fallback is None else fallback.absolute()
    os.environ.setdefault("NUMBA_CACHE_DIR", str(own / "numba"))
    os.environ.setdefault("MPLCONFIGDIR", str(own / "matplotlib"))
    return folder


def prepared_path(key: str) -> Path:
    return settle_cache() / "prepared" / f"{key}.pickle"


def cached[Value](key: str, build: Callable[[], Value]) -> Value:
    """The stored value, which the first job to ask builds while the others wait."""
    path = prepared_path(key)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                save(path, build())
    value: Value = load(path)
    return value
