"""A BIDS folder as a subject table."""

import json
import re
from pathlib import Path

from neuroddx.errors import InputError
from neuroddx.io.tables import Table, read_table


def _described(path: Path, key: str) -> dict[str, dict[str, str]]:
    """A participants or sessions file's rows, by their BIDS label."""
    if not path.exists():
        return {}
    table = read_table(path)
    column, prefix = table.require(key), {"participant_id": "sub-", "session_id": "ses-"}[key]
    rows = {prefix + row[column].removeprefix(prefix): dict(zip(table.columns, row, strict=True)) for row in table.rows}
    if len(rows) < len(table.rows):
        raise InputError(f"{path.name} lists one {key} more than once")
    return {
        name: {heading: cell for heading, cell in row.items() if heading != table.columns[column]}
        for name, row in rows.items()
    }


def _sidecars(folder: Path) -> list[Path]:
    return sorted(folder.glob("*T1w.json"), key=lambda path: -path.name.count("_"))


def _field_strength(root: Path, t1: Path, shared: list[Path]) -> dict[str, str]:
    """By BIDS's inheritance: from the nearest sidecar that gives it and has no entity that the scan lacks."""
    entities = set(t1.name.partition(".")[0].split("_"))
    for sidecar in [path for folder in t1.parents[:-1] for path in _sidecars(root / folder)] + shared:
        try:
            if set(sidecar.stem.split("_")) <= entities:
                return {"field_strength": str(json.loads(sidecar.read_bytes())["MagneticFieldStrength"])}
        except KeyError:
            continue
        except ValueError, TypeError:
            raise InputError(f"{sidecar.name} is not a valid JSON object") from None
    return {}


def bids_table(folder: Path) -> tuple[Table, list[str]]:
    """One row a session with a T1, and the ambiguous ones as problems. Only top-level `sub-` folders are read."""
    participants, rows, problems = _described(folder / "participants.tsv", "participant_id"), [], []
    shared = _sidecars(folder)
    for subject in sorted(path for path in folder.glob("sub-*") if path.is_dir()):
        sessions = _described(subject / f"{subject.name}_sessions.tsv", "session_id")
        for anat in sorted([*subject.glob("anat"), *subject.glob("ses-*/anat")]):
            session = "" if anat.parent == subject else anat.parent.name
            row = (
                {"participant_id": subject.name, "session": session}
                | participants.get(subject.name, {})
                | sessions.get(session, {})
            )
            for column, suffix in (("t1", "T1w"), ("flair", "FLAIR")):
                found = sorted(
                    p
                    for p in anat.glob(f"sub-*_{suffix}.nii*")
                    if not re.search("_desc-|_part-(phase|real|imag)_", p.name)
                )
                if len(found) > 1:
                    problems.append(
                        f"{subject.name} has several {suffix} scans, {' and '.join(p.name for p in found)}; "
                        "choose one in a subject table"
                    )
                row |= {column: str(found[0].relative_to(folder))} if found else {}
            if "t1" in row:
                rows.append(_field_strength(folder, Path(row["t1"]), shared) | row)
    if not rows:
        raise InputError(f"{folder} has no sub-*/anat/*_T1w.nii.gz")
    columns = list(dict.fromkeys(heading for row in rows for heading in row))
    return Table(
        "participants.tsv",
        columns,
        [[row.get(c, "") for c in columns] for row in rows],
        list(range(2, len(rows) + 2)),
        "\t",
    ), problems
