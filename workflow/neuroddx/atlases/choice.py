"""Which atlases a run uses, and the content hashes that name them. Planning uses it, so it imports no NumPy."""

from dataclasses import dataclass
from pathlib import Path

from neuroddx.atlases.packs import downloads, pack_folder
from neuroddx.config.settings import BUILTIN_LIBRARY, DEFAULT_LIBRARY, Settings
from neuroddx.core.bundle import ROOT
from neuroddx.errors import InputError
from neuroddx.io.files import files_of, fingerprint, sha256
from neuroddx.io.tables import read_table

BUILTIN_FOLDER = ROOT / "atlases" / "builtin"
LABELS = ROOT / "resources" / "neuromorphometrics_labels.tsv"
PREPARATION_VERSION = 1  # of everything that is prepared; raise it when preparation changes
COMMON_KEY = f"common-{PREPARATION_VERSION}"


def atlas_files(library: str) -> list[tuple[str, Path, Path]]:
    """Each atlas's name, T1 and labels."""
    if library == BUILTIN_LIBRARY:
        return [("MNI152", BUILTIN_FOLDER / "template_T1w.nii.gz", BUILTIN_FOLDER / "template_dseg.nii.gz")]
    if library == DEFAULT_LIBRARY:
        names = [one.file.split("_")[0] for one in downloads(DEFAULT_LIBRARY) if one.file.endswith("_SS.nii.gz")]
        return [
            (n, pack_folder(DEFAULT_LIBRARY) / f"{n}_SS.nii.gz", pack_folder(DEFAULT_LIBRARY) / f"{n}_glm.nii.gz")
            for n in names
        ]
    folder = Path(library)
    if not (folder / "atlases.tsv").exists():
        raise InputError(
            f"the library must be {BUILTIN_LIBRARY}, {DEFAULT_LIBRARY} or a folder with atlases.tsv, and {library} is none of them"
        )
    table = read_table(folder / "atlases.tsv")
    names, t1s, labels = (table.cells(table.require(column)) for column in ("id", "t1", "labels"))
    files = [(name, folder / t1, folder / label) for name, t1, label in zip(names, t1s, labels, strict=True)]
    if absent := [str(path) for _, *paths in files for path in paths if not path.is_file()]:
        raise InputError(f"atlases.tsv names files that do not exist: {', '.join(absent[:5])}")
    return files


def label_table(library: str) -> Path:
    own = Path(library) / "labels.tsv"
    return own if library not in (BUILTIN_LIBRARY, DEFAULT_LIBRARY) and own.exists() else LABELS


def library_hash(library: str) -> str:
    if library == DEFAULT_LIBRARY:
        return fingerprint([one.sha256 for one in downloads(DEFAULT_LIBRARY)])
    files = [file for _, *paths in atlas_files(library) for path in paths for file in files_of(path)]
    return sha256([*files, label_table(library)])[:16]


@dataclass(frozen=True)
class AtlasChoice:
    library: str
    hash: str
    resolution_mm: float
    count: int
    white_matter: str
    lampe: bool

    @property
    def library_key(self) -> str:
        return f"library-{fingerprint([PREPARATION_VERSION, self.hash, self.resolution_mm, self.count])}"

    @property
    def maps_key(self) -> str:
        return f"maps-{fingerprint([self.library_key, self.white_matter, self.lampe])}"

    @property
    def packs(self) -> list[str]:
        wanted = {
            DEFAULT_LIBRARY: self.library == DEFAULT_LIBRARY,
            "eve": self.white_matter == "eve",
            "lpba40": self.lampe,
        }
        return [pack for pack, needed in wanted.items() if needed]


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
