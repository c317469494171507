"""Which atlases a run uses, and the content hashes that name them. Needs only the standard library."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from neuroddx.atlases.packs import downloads, pack_folder
from neuroddx.bundle import ROOT
from neuroddx.errors import InputError
from neuroddx.io.files import files_of, fingerprint, sha256
from neuroddx.io.tables import read_table

BUILTIN, DEFAULT = "builtin", "neuromorphometrics30"
BUILTIN_FOLDER = ROOT / "atlases" / "builtin"
LABELS = ROOT / "resources" / "neuromorphometrics_labels.tsv"
VERSION = 1  # of everything that is prepared; raise it when preparation changes
COMMON_KEY = f"common-{VERSION}"


def atlas_files(library: str) -> list[tuple[str, Path, Path]]:
    """Each atlas's name, T1 and labels."""
    if library == BUILTIN:
        return [("MNI152", BUILTIN_FOLDER / "template_T1w.nii.gz", BUILTIN_FOLDER / "template_dseg.nii.gz")]
    if library == DEFAULT:
        names = [one.file.split("_")[0] for one in downloads(DEFAULT) if one.file.endswith("_SS.nii.gz")]
        return [(n, pack_folder(DEFAULT) / f"{n}_SS.nii.gz", pack_folder(DEFAULT) / f"{n}_glm.nii.gz") for n in names]
    folder = Path(library)
    if not (folder / "atlases.tsv").exists():
        raise InputError(
            f"the library must be {BUILTIN}, {DEFAULT} or a folder with atlases.tsv, and {library} is none of them"
        )
    table = read_table(folder / "atlases.tsv")
    names, t1s, labels = (table.cells(table.require(column)) for column in ("id", "t1", "labels"))
    files = [(name, folder / t1, folder / label) for name, t1, label in zip(names, t1s, labels, strict=True)]
    if absent := [str(path) for _, *paths in files for path in paths if not path.is_file()]:
        raise InputError(f"atlases.tsv names files that do not exist: {', '.join(absent[:5])}")
    return files


def label_table(library: str) -> Path:
    own = Path(library) / "labels.tsv"
    return own if library not in (BUILTIN, DEFAULT) and own.exists() else LABELS


def library_hash(library: str) -> str:
    if library == DEFAULT:
        return fingerprint([one.sha256 for one in downloads(DEFAULT)])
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
        return f"library-{fingerprint([VERSION, self.hash, self.resolution_mm, self.count])}"

    @property
    def maps_key(self) -> str:
        return f"maps-{fingerprint([self.library_key, self.white_matter, self.lampe])}"

    @property
    def packs(self) -> list[str]:
        wanted = {DEFAULT: self.library == DEFAULT, "eve": self.white_matter == "eve", "lpba40": self.lampe}
        return [pack for pack, needed in wanted.items() if needed]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def choose_atlases(settings: Mapping[str, Any]) -> AtlasChoice:
    atlas, imaging = settings["atlas"], settings["imaging"]
    white_matter = atlas["white_matter"]
    if white_matter == "auto":
        white_matter = "eve" if atlas["library"] == DEFAULT else "derived"
    lampe = atlas["lampe"] or "lampe" in settings["evaluation"]["feature_sets"]
    return AtlasChoice(
        atlas["library"],
        library_hash(atlas["library"]),
        float(imaging["resolution_mm"]),
        imaging["atlases"],
        white_matter,
        lampe,
    )
