"""Where downloads, prepared atlases and compiled kernels are kept between runs."""

import os
from pathlib import Path


def _writable(folder: Path) -> bool:
    """Whether it, or the nearest folder above it that exists, can be written."""
    return os.access(next(place for place in (folder, *folder.parents) if place.exists()), os.W_OK)


def settle_cache(fallback: Path | None = None) -> Path:
    """Choose the cache for this process and its children. `fallback` serves where the usual one is read-only."""
    if os.environ.get("NEURODDX_CACHE"):
        folder = Path(os.environ["NEURODDX_CACHE"])
    else:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "neuroddx"
        if fallback and not _writable(folder):
            folder = fallback
    folder = folder.absolute()
    os.environ["NEURODDX_CACHE"] = str(folder)

    # A lab's shared cache may be read-only, and numba and Matplotlib still need a place to write.
    writable_folder = fallback.absolute() if fallback and not _writable(folder) else folder
    os.environ.setdefault("NUMBA_CACHE_DIR", str(writable_folder / "numba"))
    os.environ.setdefault("MPLCONFIGDIR", str(writable_folder / "matplotlib"))
    return folder


def prepared_path(key: str) -> Path:
    """The file of a prepared atlas. One that release 0.2 left is read in place; that release could not read ours."""
    earlier = settle_cache() / "prepared" / f"{key}.pickle"
    if earlier.exists():
        return earlier
    return earlier.parent / "2" / earlier.name
