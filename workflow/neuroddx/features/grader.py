"""The settings of grading, and the features that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass

from neuroddx.features.cohort import Feature, GradedRegion


@dataclass(frozen=True)
class Grader:
    """The l1 penalty is a share of the best single correlation, so that some weight is always left."""

    l1_share: float
    l2: float
    vascular: str | None


def graded_classes(classes: Sequence[str], modality: str, vascular: str | None) -> list[int]:
    return [k for k, name in enumerate(classes) if vascular is None or (name == vascular) == (modality == "flair")]


def grading_features(regions: Sequence[GradedRegion], classes: Sequence[str], grader: Grader) -> tuple[Feature, ...]:
    return tuple(
        Feature(f"grade_{r.modality}_{r.name}_{classes[k]}", "grading", r.name, r.modality, classes[k])
        for r in regions
        for k in graded_classes(classes, r.modality, grader.vascular)
    )
