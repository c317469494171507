"""A record says how one step of one scan ended, and carries everything learned so far to the next.

`status` is `ok`, `failed`, or `interrupted` for a fault that may pass, which the next run tries again.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from neuroddx.io.files import read_json
from neuroddx.pipeline.layout import SCAN_STEPS, ScanFiles

type Record = dict[str, Any]


def first_record() -> Record:
    return {"status": "ok", "reason": "", "flags": [], "notes": [], "qc": {}, "jobs": {}, "files": {}, "cost": {}}


def latest_record(files: ScanFiles) -> Record | None:
    """The last one written, which is not the last step's if a run was cut short."""
    paths = [path for step in reversed(SCAN_STEPS) if (path := files.record(step)).exists()]
    return read_json(max(paths, key=lambda path: path.stat().st_mtime_ns)) if paths else None


def broken_step(files: ScanFiles, record: Record) -> str | None:
    """The step that must run again although it has a record: its files are gone, or it was interrupted."""
    gone = (step for step, names in record["files"].items() if not all(files[name].exists() for name in names))
    return next(gone, record["step"] if record["status"] == "interrupted" else None)


def failures(root: Path, keys: Iterable[str]) -> dict[str, str]:
    records = {key: latest_record(ScanFiles(root, key)) for key in keys}
    return {key: record["reason"] for key, record in records.items() if record and record["status"] != "ok"}
