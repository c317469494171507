"""What a run's cohort steps all start from: its settings, its rows and their records."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from neuroddx.atlases.choice import AtlasChoice
from neuroddx.atlases.prepared import load_prepared
from neuroddx.io.files import read_json
from neuroddx.pipeline import layout
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.records import Record, first_record
lazy from neuroddx.atlases.maps import Maps

EXCLUDED = "excluded in the subject table"


@dataclass(frozen=True)
class Scan:
    row: dict[str, Any]
    files: ScanFiles
    record: Record

    @property
    def usable(self) -> bool:
        return bool(self.record["status"] == "ok")

    @property
    def status(self) -> str:
        return "failed" if not self.usable else "flagged" if self.record["flags"] else "ok"

    @property
    def reason(self) -> str:
        return "; ".join(self.record["flags"]) if self.usable else str(self.record["reason"])

    @property
    def name(self) -> str:
        return str(self.row["participant_id"]) + (f" ({self.row['session']})" if "session" in self.row else "")


@dataclass
class Context:
    root: Path

    @cached_property
    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = read_json(self.root / layout.SETTINGS)
        return settings

    @property
    def atlases(self) -> AtlasChoice:
        return AtlasChoice(**self.settings["atlases"])

    @cached_property
    def maps(self) -> Maps:
        maps: Maps = load_prepared(self.atlases.maps_key)
        return maps

    @cached_property
    def scans(self) -> list[Scan]:
        """Every row of the subject table, in its order."""
        excluded = first_record() | {"status": "failed", "reason": EXCLUDED}
        pairs = [(row, ScanFiles(self.root, row["key"])) for row in read_json(self.root / layout.SUBJECTS)]
        return [
            Scan(row, files, excluded if row.get("exclude") else read_json(files.record("measure")))
            for row, files in pairs
        ]

    @property
    def usable(self) -> list[Scan]:
        """The rows of the cohort, and of its Gram matrices."""
        return [scan for scan in self.scans if scan.usable]

    @cached_property
    def id_columns(self) -> list[str]:
        return ["participant_id", *["session"] * any("session" in scan.row for scan in self.scans)]

    def identity(self, scan: Scan) -> list[Any]:
        return [scan.row.get(column) for column in self.id_columns]
