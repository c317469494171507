"""The cache of downloads, prepared libraries and compiled kernels."""

import os
from pathlib import Path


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
    """The file of a prepared atlas. One that release 0.2 left is read in place; it could not read ours."""
    earlier = settle_cache() / "prepared" / f"{key}.pickle"
    if earlier.exists():
        return earlier
    return earlier.parent / "2" / earlier.name
