"""Regional grading (Tong 2017, section 2.3).

A scan's intensities in a region are reconstructed as a sparse, non-negative sum of training scans. A class's grading
is its share of the weights. Only inner products are needed, so everything here works on a region's Gram matrix.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.features.cohort import Cohort, Feature, GradedRegion

# Every `Study` needs the settings and the features' names, but only grading itself needs numba and SciPy.
lazy from neuroddx.features.elastic_net import elastic_net
lazy from neuroddx.features.protected_regression import ProtectedRegression
lazy from neuroddx.features.scanner_regression import Nuisance, correct_gram, protected_design

FEWEST_TRAINING_SCANS = 3  # that have a region, for it to be graded; chosen by hand
MIN_REMAINING_SHARE = 1e-6  # of a vector's squared length; if correction leaves less, the rest is rounding error
# A factor on the noise when protected effects on voxels are shrunk. At 1.0, the chance effects that remain add up: over
# 268 simulated regions, shuffled labels that follow the scanner then score 0.41 for a chance of 0.33. At 1.3, 0.35.
NOISE_INFLATION = 1.3


@dataclass(frozen=True)
class Grader:
    """The settings of grading."""

    l1_share: float  # the l1 penalty as a share of the best single correlation, so that some weight is always left
    l2: float
    vascular: str | None  # the class that is graded on FLAIR, if there is one
    noise_inflation: float = NOISE_INFLATION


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


def grading_weigher(
    cohort: Cohort, train: Array, rows: Array, nuisance: Nuisance, grader: Grader
) -> Callable[[Array], Array]:
    """A function from a region's Gram matrix to the weights with which the scans `train` reconstruct the scans `rows`.

    The Gram matrix covers the whole cohort. The weights are shaped (rows, train), and each row sums to one, or is NaN
    if its scan lacks the region. No scan is reconstructed from a scan of the same person.
    """
    correction = _GramCorrection(cohort, train, nuisance, grader.noise_inflation)
    same_person = cohort.person[rows, None] == cohort.person[train]

    def weights_for(gram: Array) -> Array:
        present = gram.diagonal() > 0
        if present[train].sum() < FEWEST_TRAINING_SCANS:
            return np.full(same_person.shape, np.nan, np.float32)
        corrected = correction.apply(gram, present[train])
        present &= corrected.diagonal() > MIN_REMAINING_SHARE * gram.diagonal()
        # Scale the vectors to unit length, and an absent one to zero.
        inverse_length = present / np.sqrt(np.where(present, corrected.diagonal(), 1))
        correlations = corrected.take(train, axis=1) * inverse_length[train]
        correlations *= inverse_length[:, None]
        weights = elastic_net(correlations[train], correlations[rows], same_person, grader.l1_share, grader.l2)
        total = weights.sum(axis=1, keepdims=True)
        return weights / np.where(total > 0, total, np.nan)

    return weights_for


def class_gradings(weights: Array, labels: Array, classes: Sequence[str], modality: str, grader: Grader) -> Array:
    """One region's gradings, shaped (rows, graded classes), from its weights and the training scans' labels."""
    in_class = labels[:, None] == graded_classes(classes, modality, grader.vascular)
    return weights @ in_class.astype(np.float32)


class _GramCorrection:
    """Subtracts the scanner's term and the mean training scan from the vectors behind a Gram matrix."""

    def __init__(self, cohort: Cohort, train: Array, nuisance: Nuisance, noise_inflation: float) -> None:
        self._noise_inflation = noise_inflation
        self._train = train
        self._person = cohort.person
        # The last column is the intercept, whose coefficient is the mean training scan.
        self._design = np.column_stack([nuisance.design(cohort, head_size=False), np.ones(len(cohort))])
        self._protected = protected_design(cohort.take(train))
        # Most regions are present in the same training scans, and then share one regression.
        self._regressions: dict[bytes, ProtectedRegression] = {}

    def apply(self, gram: Array, present: Array) -> Array:
        """The corrected Gram matrix. `present` marks the training scans that have this region."""
        rows = self._train[present]
        scanner_design = self._design[rows, :-1]
        key = present.tobytes()
        if key not in self._regressions:
            self._regressions[key] = ProtectedRegression(
                scanner_design, self._protected[present], self._person[rows], rows, len(gram)
            )
        scanner_operator = self._regressions[key].operator_for_gram(gram, self._noise_inflation)
        mean_operator = np.bincount(rows, minlength=len(gram)) / len(rows)
        intercept_operator = mean_operator - scanner_design.mean(axis=0) @ scanner_operator
        return correct_gram(gram, self._design, np.vstack([scanner_operator, intercept_operator]))
