"""A model's card: what it was trained on, how it scored, and how a scan must be measured for it.

Planning reads it, so it imports no NumPy.
"""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from neuroddx.model.storage.manifest import read_model_json, refusing_damage
from neuroddx.model.storage.migrations import upgrade_card


class Stored(BaseModel, frozen=True, defer_build=True):
    """The fields of these classes are the stored format. A change needs a new `FORMAT_VERSION` and a migration."""


class ImagingNeeds(Stored, frozen=True):
    resolution_mm: float
    atlases: int
    stripper: str


class AtlasNeeds(Stored, frozen=True):
    library: str | None = Field(description="Null for a library of the user's own, whose path is not stored.")
    white_matter: str
    lampe: bool


class Needs(Stored, frozen=True):
    imaging: ImagingNeeds
    atlas: AtlasNeeds


class Evaluation(Stored, frozen=True, extra="allow"):
    """The run's evaluation settings. Those not listed here are for the record only."""

    priors: Literal["equal", "observed"] | dict[str, float]
    scanner_regression: str = Field(description="How a patient's scanner is named: as given, or 1.0 T or other.")


class Score(Stored, frozen=True):
    mean: float | None
    ci_low: float | None
    ci_high: float | None


class ModelCard(Stored, frozen=True):
    neuroddx: str = Field(description="The release that trained it.")
    library_hash: str = Field(description="The content hash of the atlas library.")
    needs: Needs = Field(description="The settings with which a patient's scan is measured.")
    imaging_versions: dict[str, int] = Field(
        description="The version of each imaging step, and of the preparation of atlases, that measured its scans."
    )
    simulated: bool
    label: str = Field(description="The column that it predicts.")
    control: str | None = Field(description="The class that gives the centiles.")
    people: dict[str, int] = Field(description="How many of each class it was trained on.")
    holds_patient_data: bool
    evaluation: Evaluation
    cross_validation: dict[str, Score] = Field(description="Each metric, with its 95 % interval.")
    pseudonyms: list[str] = Field(default=[], description="One for each reference scan, in their order.")


def read_card(folder: Path) -> ModelCard:
    manifest, card = read_model_json(folder)
    with refusing_damage(folder):
        return ModelCard.model_validate(upgrade_card(card, manifest.format_version))
