"""The settings of grading, and the features that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass

from neuroddx.features.cohort import Feature, GradedRegion


@dataclass(frozen=True)
class Grader:
    """The settings of grading."""

    l1_share: float  # the l1 penalty as a share of the best single correlation, so that some weight is always left
    l2: float
    vascular: str | None  # the class that is graded on FLAIR, if there is one


def graded_classes(classes: Sequence[str], modality: str, vascular: str | None) -> list[int]:
    """The indices of the classes graded on a modality: the vascular class on FLAIR, and the others on T1.

    With no vascular class, every class is graded on both.
    """
    if vascular is None:
        return list(range(len(classes)))
    if modality == "flair":
        return [k for k, name in enumerate(classes) if name == vascular]
    return [k for k, name in enumerate(classes) if name != vascular]


def grading_features(regions: Sequence[GradedRegion], classes: Sequence[str], grader: Grader) -> tuple[Feature, ...]:
    """One feature for each region and each class graded in it, in the order of the gradings' columns."""
    features = []
    for region in regions:
        for k in graded_classes(classes, region.modality, grader.vascular):
            name = f"grade_{region.modality}_{region.name}_{classes[k]}"
            features.append(Feature(name, "grading", region.name, region.modality, classes[k]))
    return tuple(features)
