"""A BIDS folder as a subject table."""

import json
import re
from pathlib import Path

from neuroddx.errors import InputError
from neuroddx.io.tables import Table, read_table

SUFFIXES = {"t1": "T1w", "flair": "FLAIR"}
NOT_A_RAW_MAGNITUDE = re.compile("_desc-|_part-(phase|real|imag)_")

type Cells = dict[str, str]  # one row, by heading


def _rows_by_label(path: Path, id_heading: str, prefix: str) -> dict[str, Cells]:
    """The rows of a participants or sessions file, by a label such as `sub-01`, without that column."""
    if not path.exists():
        return {}
    table = read_table(path)
    id_position = table.require(id_heading)
    rows = {}
    for row in table.rows:
        cells = dict(zip(table.columns, row, strict=True))
        rows[prefix + cells.pop(table.columns[id_position]).removeprefix(prefix)] = cells
    if len(rows) < len(table.rows):
        raise InputError(f"{path.name} lists one {id_heading} more than once")
    return rows


def _sidecars(folder: Path) -> list[Path]:
    """The T1 sidecars in one folder, most specific first."""
    return sorted(folder.glob("*T1w.json"), key=lambda path: -path.name.count("_"))


def _field_strength(root: Path, t1: Path, top_sidecars: list[Path]) -> Cells:
    """By BIDS's inheritance: from the nearest sidecar that gives it and has no entity that the scan lacks."""
    entities = set(t1.name.partition(".")[0].split("_"))
    nearer_sidecars = [*_sidecars(root / folder) for folder in t1.parents[:-1]]
    for sidecar in nearer_sidecars + top_sidecars:
        if not set(sidecar.stem.split("_")) <= entities:
            continue
        try:
            return {"field_strength": str(json.loads(sidecar.read_bytes())["MagneticFieldStrength"])}
        except KeyError:
            continue
        except ValueError, TypeError:
            raise InputError(f"{sidecar.name} is not a valid JSON object") from None
    return {}


def _scans(anat: Path, root: Path, subject: str) -> tuple[Cells, list[str]]:
    """The paths from `root` of one session's T1 and FLAIR, and a problem for each that is ambiguous."""
    cells, problems = {}, []
    for column, suffix in SUFFIXES.items():
        paths = sorted(path for path in anat.glob(f"sub-*_{suffix}.nii*") if not NOT_A_RAW_MAGNITUDE.search(path.name))
        if len(paths) > 1:
            names = " and ".join(path.name for path in paths)
            problems.append(f"{subject} has several {suffix} scans, {names}; choose one in a subject table")
        if paths:
            cells[column] = str(paths[0].relative_to(root))
    return cells, problems


def bids_table(root: Path) -> tuple[Table, list[str]]:
    """A row for each session with a T1, and the ambiguous ones as problems. Only top-level `sub-` folders are read."""
    participants = _rows_by_label(root / "participants.tsv", "participant_id", "sub-")
    top_sidecars = _sidecars(root)
    rows, problems = [], []
    for subject in sorted(path for path in root.glob("sub-*") if path.is_dir()):
        sessions = _rows_by_label(subject / f"{subject.name}_sessions.tsv", "session_id", "ses-")
        for anat in sorted([*subject.glob("anat"), *subject.glob("ses-*/anat")]):
            session = "" if anat.parent == subject else anat.parent.name
            scans, ambiguities = _scans(anat, root, subject.name)
            problems += ambiguities
            row = {"participant_id": subject.name, "session": session}
            row |= participants.get(subject.name, {}) | sessions.get(session, {}) | scans
            if "t1" in row:
                rows.append(_field_strength(root, Path(row["t1"]), top_sidecars) | row)
    if not rows:
        raise InputError(f"{root} has no sub-*/anat/*_T1w.nii.gz")
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    cells = [[row.get(heading, "") for heading in headings] for row in rows]
    return Table.from_rows("participants.tsv", headings, cells), problems
