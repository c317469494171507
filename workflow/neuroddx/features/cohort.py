"""What learning knows about a cohort: one row a scan (or table row), one column a feature."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neuroddx.config.feature_sets import blocks_of
from neuroddx.core.geometry import Array

_DESCRIPTORS = ("labels", "person", "scanner", "age", "sex", "head_ml")


@dataclass(frozen=True)
class Feature:
    name: str
    group: str  # volumes, lampe, lesions, grading, csf, age, cognitive or table
    region: str = ""
    modality: str = ""
    graded_class: str = ""


@dataclass(frozen=True)
class GradedRegion:
    name: str
    modality: str


# From a region's position to the inner products of all rows' intensity vectors; zero for an absent one.
type Grams = Callable[[int], Array]


@dataclass(frozen=True)
class Cohort:
    """`labels` index `classes`, with -1 for none. Unknown numbers are NaN, and an unknown scanner is ""."""

    values: Array
    features: tuple[Feature, ...]
    labels: Array
    classes: tuple[str, ...]
    person: Array
    scanner: Array
    age: Array
    sex: Array
    head_ml: Array

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Array) -> Cohort:
        return replace(self, **{name: getattr(self, name)[rows] for name in ("values", *_DESCRIPTORS)})

    def followed_by(self, other: Cohort) -> Cohort:
        """The rows of both, without their features."""
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _DESCRIPTORS
        }
        return replace(self, values=np.zeros((len(self) + len(other), 0)), features=(), **joined)

    def person_weights(self, rows: Array) -> Array:
        """Weights under which each person among the rows counts once."""
        _, person, scans = np.unique(self.person[rows], return_inverse=True, return_counts=True)
        return 1 / scans[person]


def columns_of(features: Sequence[Feature], feature_set: str) -> Array:
    return np.flatnonzero([feature.group in blocks_of(feature_set) for feature in features])


def optional_columns(features: Sequence[Feature]) -> dict[str, Array]:
    """The columns that a patient lacks without a lumbar puncture, and without a FLAIR scan."""
    return {
        "csf": np.array([f.group == "csf" for f in features]),
        "flair": np.array([f.modality == "flair" for f in features]),
    }
