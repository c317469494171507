"""Automatic QC: the limits on each stage's figure. docs/qc.md says how they were set."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

LEAST_FLAIR_MATCH = 0.15


class Limit(NamedTuple):
    usual: float
    flag: float
    fail: float
    doubt: str


LIMITS = {
    "strip_match": Limit(0.75, 0.55, 0.35, "the skull was not found clearly"),
    "strip_agreement": Limit(0.993, 0.985, 0.95, "the stripping atlases disagree"),
    "template_match": Limit(0.72, 0.55, 0.40, "the brain fits the template poorly"),
    "atlas_match": Limit(0.72, 0.55, 0.40, "the atlases fit poorly"),
    "label_agreement": Limit(0.78, 0.62, 0.45, "the atlases disagree on the labels"),
    "flair_match": Limit(0.65, 0.35, 0.0, "FLAIR may be misaligned"),
}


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
