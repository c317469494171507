"""Which atlases a run uses, and the content hashes that name them. Planning uses it, so it imports no NumPy."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from neuroddx.atlases.packs import downloads, pack_folder
from neuroddx.config.settings import BUILTIN_LIBRARY, DEFAULT_LIBRARY, Settings
from neuroddx.core.bundle import ROOT
from neuroddx.errors import InputError
from neuroddx.io.files import fingerprint, image_files, sha256
from neuroddx.io.tables import read_table

BUILTIN_FOLDER = ROOT / "atlases" / "builtin"
LABELS = ROOT / "resources" / "neuromorphometrics_labels.tsv"
PREPARATION_VERSION = 1  # raise it when preparing atlases gives other results: label fusion then reruns
COMMON_KEY = f"common-{PREPARATION_VERSION}"
HASH_DIGITS = 16
MOST_FILES_NAMED = 5


class AtlasFiles(NamedTuple):
    name: str
    t1: Path
    labels: Path


def _own_atlas_files(folder: Path) -> list[AtlasFiles]:
    if not (folder / "atlases.tsv").exists():
        choices = f"{BUILTIN_LIBRARY}, {DEFAULT_LIBRARY} or a folder with atlases.tsv"
        raise InputError(f"the library must be {choices}, and {folder} is none of them")
    table = read_table(folder / "atlases.tsv")
    columns = [table.cells(table.require(heading)) for heading in ("id", "t1", "labels")]
    atlases = [AtlasFiles(name, folder / t1, folder / labels) for name, t1, labels in zip(*columns, strict=True)]
    absent = [str(path) for atlas in atlases for path in (atlas.t1, atlas.labels) if not path.is_file()]
    if absent:
        raise InputError(f"atlases.tsv names files that do not exist: {', '.join(absent[:MOST_FILES_NAMED])}")
    return atlases


def atlas_files(library: str) -> list[AtlasFiles]:
    if library == BUILTIN_LIBRARY:
        return [AtlasFiles("MNI152", BUILTIN_FOLDER / "template_T1w.nii.gz", BUILTIN_FOLDER / "template_dseg.nii.gz")]
    if library == DEFAULT_LIBRARY:
        folder = pack_folder(library)
        files = [download.file for download in downloads(library)]
        names = [file.removesuffix("_SS.nii.gz") for file in files if file.endswith("_SS.nii.gz")]
        return [AtlasFiles(name, folder / f"{name}_SS.nii.gz", folder / f"{name}_glm.nii.gz") for name in names]
    return _own_atlas_files(Path(library))


def label_table(library: str) -> Path:
    """A library's own `labels.tsv`, or else that of Neuromorphometrics."""
    own = Path(library) / "labels.tsv"
    if library not in (BUILTIN_LIBRARY, DEFAULT_LIBRARY) and own.exists():
        return own
    return LABELS


def library_hash(library: str) -> str:
    if library == DEFAULT_LIBRARY:  # known before it is downloaded
        return fingerprint([download.sha256 for download in downloads(library)])
    files = [*(image_files(atlas.t1) + image_files(atlas.labels)) for atlas in atlas_files(library)]
    return sha256([*files, label_table(library)])[:HASH_DIGITS]


@dataclass(frozen=True)
class AtlasChoice:
    library: str  # a name, or a folder
    hash: str
    resolution_mm: float
    count: int  # how many atlases or mirror images are registered to a scan
    white_matter: str  # eve or derived
    lampe: bool

    @cached_property
    def library_key(self) -> str:
        """Of the prepared library in the cache."""
        return f"library-{fingerprint([PREPARATION_VERSION, self.hash, self.resolution_mm, self.count])}"

    @cached_property
    def maps_key(self) -> str:
        """Of its maps in template space."""
        return f"maps-{fingerprint([self.library_key, self.white_matter, self.lampe])}"

    @property
    def packs(self) -> list[str]:
        """Those that must be downloaded."""
        needed = {
            DEFAULT_LIBRARY: self.library == DEFAULT_LIBRARY,
            "eve": self.white_matter == "eve",
            "lpba40": self.lampe,
        }
        return [pack for pack, is_needed in needed.items() if is_needed]


def choose_atlases(settings: Settings) -> AtlasChoice:
    library, white_matter = settings.atlas.library, settings.atlas.white_matter
    if white_matter == "auto":
        white_matter = "eve" if library == DEFAULT_LIBRARY else "derived"
    return AtlasChoice(
        library=library,
        hash=library_hash(library),
        resolution_mm=settings.imaging.resolution_mm,
        count=settings.imaging.atlases,
        white_matter=white_matter,
        lampe=settings.atlas.lampe or "lampe" in settings.evaluation.feature_sets,
    )
