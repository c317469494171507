"""The columns of a subject table. workflow/schemas/subjects.schema.yaml is generated from this table."""

import math
from dataclasses import dataclass
from typing import Literal

from neuroddx.io.tables import Table

CONCENTRATION = "pg/ml|ng/l"


@dataclass(frozen=True)
class Column:
    kind: Literal["id", "text", "category", "path", "yes or no", "sex", "number"]
    other_headings: tuple[str, ...] = ()
    required: bool = False
    unit: str = ""  # a pattern for what may follow a number
    minimum: float = 0
    maximum: float = math.inf


# Each is a field of `SubjectRow`.
COLUMNS = {
    "participant_id": Column("id", ("subject_id", "subject", "participant", "id"), required=True),
    "session": Column("text", ("session_id",)),
    "t1": Column("path", ("t1w",), required=True),
    "flair": Column("path"),
    "brain_mask": Column("path"),
    "exclude": Column("yes or no"),
    "sex": Column("sex", ("gender",)),
    "scanner": Column("category"),
    "age": Column("number", unit=r"y|yrs?|years?|\+", maximum=125),
    "field_strength": Column("number", unit="t|tesla", minimum=0.05, maximum=12),
    "abeta42": Column("number", ("ab42", "aβ42"), unit=CONCENTRATION),
    "ttau": Column("number", ("total_tau",), unit=CONCENTRATION),
    "ptau": Column("number", ("ptau181",), unit=CONCENTRATION),
}


def find_column(table: Table, name: str) -> int | None:
    """The position of one of `COLUMNS`, under any of its headings."""
    for heading in (name, *COLUMNS[name].other_headings):
        position = table.find(heading)
        if position is not None:
            return position
    return None
