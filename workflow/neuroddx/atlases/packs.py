"""Atlas packs that are downloaded, or taken from a mirror folder, and checked against pinned hashes."""

import os
import shutil
from functools import cache
from pathlib import Path
from typing import NamedTuple

lazy import pooch
lazy from filelock import FileLock

from neuroddx.atlases.cache import settle_cache
from neuroddx.core.bundle import ROOT
from neuroddx.core.progress import say
from neuroddx.errors import InputError
from neuroddx.io.files import atomic, sha256
from neuroddx.io.tables import read_table

TIMEOUT_SECONDS = 30
LONGEST_CAUSE = 200  # characters
TERMS = {
    "neuromorphometrics30": "30 labelled brains. Scans from the OASIS project; labels provided by Neuromorphometrics, "
    "Inc. (http://Neuromorphometrics.com/) under academic subscription. CC BY-NC: non-commercial use only.",
    "eve": "The JHU 'Eve' type II parcellation (Oishi, Faria and Mori). It states no licence, so it is never bundled.",
    "lpba40": "LPBA40 (Shattuck et al.) on SRI24 (Rohlfing et al.). CC BY-SA 3.0; LPBA40 itself is non-commercial.",
}


class Download(NamedTuple):
    pack: str
    file: str
    bytes: str
    sha256: str
    url: str


@cache
def downloads(pack: str) -> list[Download]:
    return [Download(*row) for row in read_table(ROOT / "resources" / "downloads.tsv").rows if row[0] == pack]


def pack_folder(pack: str) -> Path:
    return settle_cache() / "packs" / pack


def is_fetched(pack: str) -> bool:
    return all((pack_folder(pack) / download.file).exists() for download in downloads(pack))


def _is_whole(download: Download, path: Path) -> bool:
    return path.exists() and sha256([path]) == download.sha256


def _fetch_file(download: Download, target: Path) -> None:
    mirror = os.environ.get("NEURODDX_MIRROR")
    with atomic(target) as partial:
        if mirror:
            shutil.copyfile(Path(mirror) / download.pack / download.file, partial)
        else:
            pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)(download.url, str(partial), None)
        if not _is_whole(download, partial):
            raise ValueError("its checksum is wrong")


def fetch(pack: str, folder: Path | None = None) -> Path:
    """The folder that holds the whole pack, every file verified."""

    if pack not in TERMS:
        raise InputError(f"no pack is called {pack!r}; there are {', '.join(TERMS)}")
    folder = folder or pack_folder(pack)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        wanted = [download for download in downloads(pack) if not _is_whole(download, folder / download.file)]
        if wanted:
            say(f"Fetching {pack} ({sum(int(download.bytes) for download in wanted) / 1e6:.0f} MB). {TERMS[pack]}")
        for download in wanted:
            try:
                _fetch_file(download, folder / download.file)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"could not fetch {pack}/{download.file}: {str(error)[:LONGEST_CAUSE]}\n"
                    f"Run `neuroddx atlases fetch {pack} --to FOLDER` on a connected machine and set "
                    "NEURODDX_MIRROR=FOLDER, or choose `library: builtin`, which needs no download."
                ) from None
    return folder
