"""Automatic QC: the limits on each stage's figure. docs/qc.md says how they were set."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neuroddx.core.geometry import Array, Image
from neuroddx.imaging.morphology import erode

LEAST_FLAIR_MATCH = 0.15


class Limit(NamedTuple):
    usual: float
    flag: float
    fail: float
    doubt: str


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


def brain_kept(t1: Image, brain: Array, intracranial: Array) -> float:
    """The share of bright tissue well inside the skull that the brain mask holds. White matter is near one."""
    tissue = erode(intracranial, round(4 / t1.grid.voxel_mm)) & (t1.data > 0.65)
    return float(np.mean(brain[tissue]))


@dataclass(frozen=True)
class Verdict:
    """`margin` is that of the worst figure: one where it is usual, and zero at its flag limit."""

    flags: list[str]
    failure: str
    margin: float


def judge(figures: Mapping[str, float], corrected: bool = False) -> Verdict:
    """A `corrected` mask answers any doubt about stripping."""
    judged = {
        name: limit
        for name, limit in LIMITS.items()
        if name in figures and not (corrected and name.startswith("strip"))
    }
    doubts = {
        name: f"{limit.doubt} ({name} {figures[name]:.3f})"
        for name, limit in judged.items()
        if figures[name] < limit.flag
    }
    failure = "; ".join(text for name, text in doubts.items() if figures[name] < judged[name].fail)
    margin = min((figures[name] - limit.flag) / (limit.usual - limit.flag) for name, limit in judged.items())
    return Verdict(list(doubts.values()), failure and f"failed QC: {failure}", margin)
