"""One row of the subject table, and the name of its folder."""

import re
import unicodedata
from pathlib import Path

from pydantic import BaseModel, Field

from neuroddx.io.files import fingerprint

LONGEST_LABEL = 60  # characters; file names repeat the subject and the session, and may hold 255
SHORTENED_LABEL = 40


class SubjectRow(BaseModel, frozen=True):
    """One scan. A value that the table does not give is None. Paths and the line number are never stored with it."""

    participant_id: str
    session: str | None = None
    key: str  # `sub-ID` or `sub-ID_ses-S`, which names the scan's files
    line: int = Field(default=0, exclude=True)
    t1: Path | None = Field(default=None, exclude=True)
    flair: Path | None = Field(default=None, exclude=True)
    brain_mask: Path | None = Field(default=None, exclude=True)
    exclude: bool = False
    label: str = ""  # the class, or empty for a scan that is to be predicted
    sex: float | None = None  # 1 for female, 0 for male
    scanner: str | None = None
    age: float | None = None
    field_strength: float | None = None
    abeta42: float | None = None
    ttau: float | None = None
    ptau: float | None = None
    cognitive: dict[str, float | None] = {}

    @property
    def name(self) -> str:
        """As pages and messages show it."""
        if self.session:
            return f"{self.participant_id} ({self.session})"
        return self.participant_id

    @property
    def input_files(self) -> dict[str, Path]:
        """The images that the row names, by column."""
        paths = {"t1": self.t1, "flair": self.flair, "brain_mask": self.brain_mask}
        return {column: path for column, path in paths.items() if path}

    def scanner_group(self, scanner_regression: str) -> str:
        """What scanner regression takes this scan's scanner to be; empty if that is not known."""
        if self.scanner and scanner_regression != "one_tesla":
            return self.scanner
        if self.field_strength is None:
            return ""
        if scanner_regression == "one_tesla" and self.field_strength != 1:
            return "other"
        return f"{self.field_strength:g} T"


def _bids_entity(prefix: str, text: str) -> str:
    """A BIDS label holds only ASCII letters and digits. Where too little of the text is left, a hash is added."""
    label = re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", text.removeprefix(f"{prefix}-")))
    other_script = any(letter.isalnum() and not unicodedata.normalize("NFKD", letter)[0].isascii() for letter in text)
    if other_script or not 0 < len(label) <= LONGEST_LABEL:
        label = label[:SHORTENED_LABEL] + fingerprint(text)[:8]
    return f"{prefix}-{label}"


def scan_key(participant_id: str, session: str | None = None) -> str:
    if session:
        return f"{_bids_entity('sub', participant_id)}_{_bids_entity('ses', session)}"
    return _bids_entity("sub", participant_id)
