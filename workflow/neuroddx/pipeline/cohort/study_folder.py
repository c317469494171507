"""What the cohort's rules all start from: the run's settings, its rows and their records."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from neuroddx.atlases.prepared import load_prepared
from neuroddx.config.rows import SubjectRow
from neuroddx.io.records import ScanRecord, read_record
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.provenance import RunSettings, read_rows, read_settings
from neuroddx.pipeline.steps import LAST_STEP
lazy from neuroddx.atlases.maps import Maps

EXCLUDED = "excluded in the subject table"


@dataclass(frozen=True)
class Scan:
    row: SubjectRow
    files: ScanFiles
    record: ScanRecord  # of its last step

    @property
    def usable(self) -> bool:
        return self.record.status == "ok"

    @property
    def status(self) -> Literal["ok", "flagged", "failed"]:
        if not self.usable:
            return "failed"
        if self.record.flags:
            return "flagged"
        return "ok"

    @property
    def reason(self) -> str:
        """Why it failed or was flagged."""
        return "; ".join(self.record.flags) if self.usable else self.record.reason

    @property
    def overlay(self) -> Path | None:
        return self.files["overlay"] if self.record.has_file("overlay") else None


@dataclass(frozen=True)
class StudyFolder:
    root: Path

    @cached_property
    def settings(self) -> RunSettings:
        return read_settings(self.root)

    @cached_property
    def maps(self) -> Maps:
        maps: Maps = load_prepared(self.settings.atlases.maps_key)
        return maps

    @cached_property
    def scans(self) -> list[Scan]:
        """Every row of the subject table, in its order."""
        scans = []
        for row in read_rows(self.root):
            files = ScanFiles(self.root, row.key)
            if row.exclude:
                record = ScanRecord(status="failed", reason=EXCLUDED)
            else:
                record = read_record(files.record(LAST_STEP))
            scans.append(Scan(row, files, record))
        return scans

    @cached_property
    def usable(self) -> list[Scan]:
        """The rows of the cohort, and of its Gram matrices."""
        return [scan for scan in self.scans if scan.usable]

    @cached_property
    def id_columns(self) -> list[str]:
        """The first columns of every table that has a row for each scan."""
        if any(scan.row.session for scan in self.scans):
            return ["participant_id", "session"]
        return ["participant_id"]

    def id_cells(self, scan: Scan) -> list[str | None]:
        return [scan.row.participant_id, scan.row.session][: len(self.id_columns)]
