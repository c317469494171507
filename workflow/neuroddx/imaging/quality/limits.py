"""Automatic QC: the limits on each stage's figure, and the verdict on a scan. docs/qc.md defines the figures."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neuroddx.core.geometry import Array, Image
from neuroddx.imaging.morphology import erode


class Limit(NamedTuple):
    """A figure's usual value, and the values under which a scan is flagged and fails. Higher is always better."""

    usual: float
    flag: float
    fail: float
    message: str


# Set from 20 healthy heads, one of them also spoiled on purpose, and from clinical T1 and FLAIR pairs.
LIMITS = {
    "head_match": Limit(0.71, 0.60, 0.30, "the head looks damaged or unusual"),
    "brain_kept": Limit(1.0, 0.98, 0.0, "the brain mask cuts off tissue"),
    "strip_match": Limit(0.68, 0.55, 0.35, "the skull was not found clearly"),
    "strip_agreement": Limit(0.993, 0.985, 0.95, "the stripping atlases disagree"),
    "template_match": Limit(0.70, 0.60, 0.40, "the brain fits the template poorly"),
    "atlas_match": Limit(0.72, 0.55, 0.40, "the atlases fit poorly"),
    "label_agreement": Limit(0.81, 0.70, 0.45, "the atlases disagree on the labels"),
    "contrast": Limit(0.25, 0.17, 0.0, "grey and white matter are hard to tell apart"),
    "flair_match": Limit(0.65, 0.40, 0.0, "FLAIR may be misaligned"),
}
MIN_FLAIR_MATCH = 0.15  # under this the FLAIR is not used, though the T1 still is

# For `brain_kept`, what is surely brain: this far inside the skull, and this bright where white matter is near one.
SURE_DEPTH_MM = 4
SURE_LEVEL = 0.65


def brain_kept(t1: Image, brain: Array, intracranial: Array) -> float:
    """The share of a bias-corrected T1's bright tissue, well inside the skull, that the brain mask holds."""
    tissue = erode(intracranial, round(SURE_DEPTH_MM / t1.grid.voxel_mm)) & (t1.data > SURE_LEVEL)
    return float(np.mean(brain[tissue]))


@dataclass(frozen=True)
class Verdict:
    flags: list[str]  # a message for each figure under its flag limit
    failure: str  # why the scan fails; empty if it does not
    margin: float  # the worst figure, scaled so that its usual value is one and its flag limit is zero


def check_limits(figures: Mapping[str, float], corrected: bool = False) -> Verdict:
    """Compare a scan's figures with `LIMITS`. If the user `corrected` the mask, the stripping figures do not count."""
    flags = []
    failures = []
    margins = []
    for name, limit in LIMITS.items():
        if name not in figures or (corrected and name.startswith("strip")):
            continue
        value = figures[name]
        margins.append((value - limit.flag) / (limit.usual - limit.flag))
        message = f"{limit.message} ({name} {value:.3f})"
        if value < limit.flag:
            flags.append(message)
        if value < limit.fail:
            failures.append(message)
    failure = f"failed QC: {'; '.join(failures)}" if failures else ""
    return Verdict(flags, failure, min(margins))
