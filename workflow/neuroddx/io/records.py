"""A record says how one step of one scan ended, and carries everything learned so far to the next step."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, JsonValue

from neuroddx.io.files import write_json

type Measurements = dict[str, float | None]  # by name; None where the scan does not cover the structure


class InputFile(BaseModel):
    file: str
    sha256: str


class Cost(BaseModel):
    seconds: float
    peak_mb: int


class ScanRecord(BaseModel, ser_json_inf_nan="constants"):
    """Users' output folders hold these as JSON, so a field keeps its name, and a new one needs a default."""

    # `interrupted` is a temporary failure, such as a full disk, which the next run tries again.
    status: Literal["ok", "failed", "interrupted"] = "ok"
    step: str | None = None  # at which it failed
    reason: str = ""
    flags: list[str] = []  # why a person should look at the scan
    notes: list[str] = []
    qc: dict[str, float] = {}  # the figures of docs/qc.md

    # By step: all that it depended on, the names of the files that it wrote, and what it cost.
    jobs: dict[str, dict[str, JsonValue]] = {}
    files: dict[str, list[str]] = {}
    cost: dict[str, Cost] = {}

    inputs: dict[str, InputFile] = {}  # by column of the subject table
    orientation: str | None = None  # as declared, for files that record none
    resolution_mm: float = 0.0  # of the working grid
    native_shape: list[int] = []  # the T1's own grid
    native_affine: list[list[float]] = []
    template_to_subject: list[list[float]] = []  # a first, affine estimate
    stripped: bool = False  # whether the T1 came without its skull

    icv_ml: float | None = None
    head_ml: float | None = None  # the intracranial volume, or where that is unknown an estimate from the affine
    volumes: Measurements = {}
    lesions: Measurements = {}  # empty without a FLAIR
    lampe: Measurements = {}
    absent: dict[str, list[str]] = {}  # by modality, the regions that cannot be graded

    def has_file(self, name: str) -> bool:
        return any(name in names for names in self.files.values())

    def fail(self, step: str, reason: str, *, temporary: bool = False) -> None:
        self.status = "interrupted" if temporary else "failed"
        self.step = step
        self.reason = reason

    def as_dict(self) -> dict[str, JsonValue]:
        """As it is stored: a kind of measurement that was not made has no key."""
        unused = {name for name in ("step", "volumes", "lesions", "lampe") if not getattr(self, name)}
        return self.model_dump(exclude=unused)


def read_record(path: Path) -> ScanRecord:
    return ScanRecord.model_validate_json(path.read_bytes())


def write_record(path: Path, record: ScanRecord) -> None:
    write_json(path, record.as_dict())
