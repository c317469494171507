"""The table of left and right volumes on a person's page, with centiles against the training cohort's controls."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from neuroddx.features.cohort import Cohort
from neuroddx.features.norms import FEWEST_CONTROLS
from neuroddx.io.records import Measurements
from neuroddx.report.pages import format_percentage
lazy from neuroddx.model.model import Model, without_scanner_effect

# Always listed, if the atlas library has them. Each stands for a left and a right region.
KEY_STRUCTURES = (
    "hippocampus",
    "amygdala",
    "entorhinal_area",
    "temporal_pole",
    "middle_temporal_gyrus",
    "precuneus",
    "middle_frontal_gyrus",
    "anterior_insula",
    "putamen",
    "thalamus_proper",
    "lateral_ventricle",
)
FALLBACK_STRUCTURES = 12  # a library with none of those names has its first ones listed

# Other structures are added if one side is unusually small.
MOST_EXTRA_STRUCTURES = 4
EXTRA_BELOW_CENTILE = 2
EXTRA_ABOVE_ML = 1  # on the left side
MEDIAN_CENTILE = 50

# Atrophy shrinks tissue and enlarges ventricles, so they are highlighted at opposite ends.
LOW_CENTILE = 5
HIGH_CENTILE = 95


@dataclass(frozen=True)
class Centiles:
    """Each region's volume centile, from 0 to 100, or the reason why there are none."""

    by_region: Mapping[str, float] = field(default_factory=dict)
    why_missing: str = ""


@dataclass(frozen=True)
class RegionVolume:
    region: str
    volume_ml: float | None  # None if the scan does not cover the region
    centile: float | None

    @property
    def centile_text(self) -> str:
        return format_percentage(self.centile)

    @property
    def is_abnormal(self) -> bool:
        if self.centile is None:
            return False
        if "ventricle" in self.region:
            return self.centile > HIGH_CENTILE
        return self.centile < LOW_CENTILE


@dataclass(frozen=True)
class StructureVolumes:
    """One row of the table."""

    name: str
    left: RegionVolume
    right: RegionVolume

    @property
    def asymmetry_percent(self) -> float | None:
        """Left minus right, as a percentage of their mean."""
        left_ml = self.left.volume_ml
        right_ml = self.right.volume_ml
        if not left_ml or not right_ml:
            return None
        return 200 * (left_ml - right_ml) / (left_ml + right_ml)


def volume_centiles(model: Model, control_class: str | None, patient: Cohort) -> Centiles:
    """The centiles of a cohort of one patient, after removing the scanner's effect."""
    if control_class is None:
        return Centiles(why_missing="the model names no control class")
    if model.norms is None:
        return Centiles(why_missing=f"the model has fewer than {FEWEST_CONTROLS} controls")
    unknown_covariates = model.norms.lacking(patient)[0]
    if unknown_covariates:
        return Centiles(why_missing=f"this patient's {' and '.join(unknown_covariates)} is not known")
    centiles = model.norms.centiles(without_scanner_effect(model.adjustment, patient), patient)[0]
    by_region = {}
    for feature, centile in zip(patient.features, centiles, strict=True):
        if feature.group == "volumes" and np.isfinite(centile):
            by_region[feature.region] = float(centile)
    return Centiles(by_region)


def _paired_structures(volumes: Measurements, centiles: Centiles) -> dict[str, StructureVolumes]:
    """Every structure that has a left and a right region, by its name without the side."""

    def region_volume(region: str) -> RegionVolume:
        return RegionVolume(region, volumes[region], centiles.by_region.get(region))

    structures = {}
    for region in volumes:
        name = region.removeprefix("left_")
        if region.startswith("left_") and f"right_{name}" in volumes:
            structures[name] = StructureVolumes(name, region_volume(region), region_volume(f"right_{name}"))
    return structures


def _lower_centile(structure: StructureVolumes) -> float:
    """Of the two sides. A side without a centile counts as average."""
    sides = (structure.left, structure.right)
    return min(MEDIAN_CENTILE if side.centile is None else side.centile for side in sides)


def volume_table(volumes: Measurements, centiles: Centiles) -> list[StructureVolumes]:
    """The key structures, and then the few others with the lowest centiles, if those are unusually low."""
    structures = _paired_structures(volumes, centiles)
    listed = [name for name in KEY_STRUCTURES if name in structures]
    if not listed:
        listed = list(structures)[:FALLBACK_STRUCTURES]

    extras = []
    for name, structure in structures.items():
        is_large_enough = (structure.left.volume_ml or 0) > EXTRA_ABOVE_ML
        if name not in listed and is_large_enough and _lower_centile(structure) < EXTRA_BELOW_CENTILE:
            extras.append(structure)
    extras.sort(key=_lower_centile)
    return [structures[name] for name in listed] + extras[:MOST_EXTRA_STRUCTURES]
