"""A record says how one step of one scan ended, and carries everything learned so far to the next.

`status` is `ok`, `failed`, or `interrupted` for a fault that may pass, which the next run tries again.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from neuroddx.io.files import read_json
from neuroddx.layout import ScanFiles

Record = dict[str, Any]


def first_record() -> Record:
    return {"status": "ok", "reason": "", "flags": [], "notes": [], "qc": {}, "files": {}, "cost": {}}


def final_record(files: ScanFiles) -> Record | None:
    path = files.record("measure")
    return read_json(path) if path.exists() else None


def redo_from(files: ScanFiles) -> str | None:
    """The step that must run again although it has a record: it was interrupted, or its files are gone."""
    record = final_record(files)
    if record is None:
        return None
    if record["status"] == "interrupted":
        return str(record["step"])
    return next(
        (step for step, names in record["files"].items() if not all(files[name].exists() for name in names)), None
    )


def failures(root: Path, keys: Iterable[str]) -> dict[str, str]:
    records = {key: final_record(ScanFiles(root, key)) for key in keys}
    return {key: record["reason"] for key, record in records.items() if record and record["status"] != "ok"}
