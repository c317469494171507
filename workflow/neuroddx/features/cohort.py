"""What learning knows about a cohort: one row a scan (or table row), one column a feature."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neuroddx.config.feature_sets import blocks_of
from neuroddx.core.geometry import Array


@dataclass(frozen=True)
class Feature:
    """What one column holds. A field that does not apply is empty."""

    name: str
    group: str  # its block: volumes, lampe, lesions, grading, csf, age, cognitive or table
    region: str = ""
    modality: str = ""  # t1 or flair
    graded_class: str = ""  # for a grading, the class whose share of the weights it is


@dataclass(frozen=True)
class GradedRegion:
    """A region whose intensities in one modality are graded."""

    name: str
    modality: str


# From a graded region's index to its Gram matrix, shaped (rows, rows): the inner products of all rows' intensity
# vectors. A scan that lacks the region has a row and a column of zeros.
type Grams = Callable[[int], Array]


@dataclass(frozen=True)
class Cohort:
    """A table of measurements, and who each row is. Every array has one entry a row; unknown numbers are NaN."""

    values: Array  # shaped (rows, features)
    features: tuple[Feature, ...]
    labels: Array  # indices into `classes`, with -1 for no diagnosis
    classes: tuple[str, ...]
    person: Array  # the same for all scans of one person
    scanner: Array  # names, with "" for unknown
    age: Array  # in years
    sex: Array  # 1 for female, 0 for male
    head_ml: Array  # intracranial volume

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Array) -> Cohort:
        """The cohort of these rows alone."""
        return replace(
            self,
            values=self.values[rows],
            labels=self.labels[rows],
            person=self.person[rows],
            scanner=self.scanner[rows],
            age=self.age[rows],
            sex=self.sex[rows],
            head_ml=self.head_ml[rows],
        )

    def followed_by(self, other: Cohort) -> Cohort:
        """The rows of both cohorts, without their features."""
        return replace(
            self,
            values=np.zeros((len(self) + len(other), 0)),
            features=(),
            labels=np.concatenate([self.labels, other.labels]),
            person=np.concatenate([self.person, other.person]),
            scanner=np.concatenate([self.scanner, other.scanner]),
            age=np.concatenate([self.age, other.age]),
            sex=np.concatenate([self.sex, other.sex]),
            head_ml=np.concatenate([self.head_ml, other.head_ml]),
        )

    def person_weights(self, rows: Array) -> Array:
        """A weight for each of `rows`, such that each person's scans among them sum to one."""
        _, person_of_row, scans = np.unique(self.person[rows], return_inverse=True, return_counts=True)
        return 1 / scans[person_of_row]


def columns_of(features: Sequence[Feature], feature_set: str) -> Array:
    """The indices of the features that belong to a named feature set."""
    blocks = blocks_of(feature_set)
    return np.flatnonzero([feature.group in blocks for feature in features])


def optional_columns(features: Sequence[Feature]) -> dict[str, Array]:
    """Masks of the features that a patient lacks without a lumbar puncture, and without a FLAIR scan."""
    return {
        "csf": np.array([feature.group == "csf" for feature in features]),
        "flair": np.array([feature.modality == "flair" for feature in features]),
    }
