"""Simulated cohorts with no images: region vectors as if in template space, for tests and benchmarks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.features.cohort import Cohort, Feature, GradedRegion
from neuroddx.features.gram import inner_products
from neuroddx.simulation.people import AGES, CONTROL, CSF_MARKERS, CSF_MEDIANS

TONG_COUNTS = {"SMC": 118, "AD": 219, "FTLD": 92, "DLB": 47, "VaD": 24}
SCANNERS = {"1 T": 86, "1.5 T": 97, "3 T": 317}  # people are drawn in these proportions
LOW_FIELD = "1 T"  # the only scanner with an effect
VASCULAR = "VaD"  # shows on FLAIR alone, and the other diseases on T1 alone

# The rest were chosen by hand.
PATTERN_SEED = 2017  # of the diseases' patterns, which all cohorts share
HEAD_ML = (1450, 130)  # mean and SD
LOG_CSF_SD = 0.35
SEVERITY_GAMMA = (4, 0.25)  # the shape and scale of a person's own disease
COMORBIDITY_MEAN = 0.25  # of the exponential severity that everyone has of every disease
AFFECTED_SHARE = 0.2  # of the regions, for each disease
STRENGTH_RANGE = (0.4, 1)  # of a disease in a region that it affects

# A vector is a sum of random modes, in bytes: those of normal variation, one for disease and one for the scanner.
NORMAL_MODES = 24
DISEASE_AMPLITUDE = 1.1
SCANNER_AMPLITUDE = 2.0
MEAN_BYTE = 128
MODE_SD = 3
NOISE_SD = 18

REGIONS_PER_HEAD = 200  # a region's usual volume is the head's over this
LOG_VOLUME_SD = 0.1
VOLUME_LOSS_SDS = 0.8  # for each unit of damage
LOW_FIELD_LOG_VOLUME = 0.04


@dataclass(frozen=True)
class VectorCohort:
    cohort: Cohort
    regions: tuple[GradedRegion, ...]
    vectors: list[Array]  # for each region, bytes shaped (people, voxels)

    def gram(self, region: int) -> Array:
        """The inner products of everyone's vectors in one region, shaped (people, people)."""
        return inner_products(self.vectors[region])


def _severities(labels: Array, classes: Sequence[str], effect: float, rng: np.random.Generator) -> Array:
    """How much of each disease each person has, shaped (people, classes)."""
    is_disease = np.array([name != CONTROL for name in classes])
    diagnosed = np.eye(len(classes))[labels] * rng.gamma(*SEVERITY_GAMMA, (len(labels), 1))
    comorbid = rng.exponential(COMORBIDITY_MEAN, (len(labels), len(classes)))
    return effect * is_disease * (diagnosed + comorbid)


def _disease_strengths(modality: str, classes: Sequence[str], patterns: np.random.Generator) -> Array:
    """How strongly each class damages one region; mostly zero."""
    visible = np.array([(name == VASCULAR) == (modality == "flair") for name in classes])
    affected = patterns.random(len(classes)) < AFFECTED_SHARE
    return visible * affected * patterns.uniform(*STRENGTH_RANGE, len(classes))


def _region_vectors(
    damage: Array, low_field: Array, voxels: int, patterns: np.random.Generator, rng: np.random.Generator
) -> Array:
    """Everyone's intensities in one region, as bytes shaped (people, voxels)."""
    n = len(damage)
    modes = patterns.standard_normal((NORMAL_MODES + 2, voxels), np.float32)
    normal = rng.standard_normal((n, NORMAL_MODES))
    disease = DISEASE_AMPLITUDE * damage + rng.standard_normal(n)
    amplitudes = np.column_stack([normal, disease, SCANNER_AMPLITUDE * low_field]).astype(np.float32)
    noise = NOISE_SD * rng.standard_normal((n, voxels), np.float32)
    return (MEAN_BYTE + MODE_SD * amplitudes @ modes + noise).clip(1, 255).astype(np.uint8)


def _region_volumes_ml(damage: Array, low_field: Array, head_ml: Array, rng: np.random.Generator) -> Array:
    z_score = rng.standard_normal(len(damage)) - VOLUME_LOSS_SDS * damage
    return head_ml / REGIONS_PER_HEAD * np.exp(LOG_VOLUME_SD * z_score + LOW_FIELD_LOG_VOLUME * low_field)


def vector_cohort(
    counts: Mapping[str, int] = TONG_COUNTS,
    regions: tuple[int, int] = (138, 130),
    voxels: int = 400,
    seed: int = 0,
    effect: float = 1.0,
) -> VectorCohort:
    """A cohort with `counts` people in each class, and this many T1 and FLAIR `regions` of `voxels` voxels each.

    `seed` draws the people, but not the diseases' patterns, so a model of one cohort applies to another. `effect`
    scales every disease's effect on the images.
    """
    patterns = np.random.default_rng(PATTERN_SEED)
    rng = np.random.default_rng(seed)
    classes = tuple(sorted(counts))
    labels = rng.permutation(np.repeat(np.arange(len(classes)), [counts[name] for name in classes]))
    n = len(labels)
    scanner = rng.choice(list(SCANNERS), n, p=np.array(list(SCANNERS.values())) / sum(SCANNERS.values()))
    low_field = scanner == LOW_FIELD
    head_ml = rng.normal(*HEAD_ML, n)
    severities = _severities(labels, classes, effect, rng)

    graded = [GradedRegion(f"region{k}", "t1") for k in range(regions[0])]
    graded += [GradedRegion(f"region{k}", "flair") for k in range(regions[1])]
    vectors = []
    volumes = []
    features = []
    for region in graded:
        damage = severities @ _disease_strengths(region.modality, classes, patterns)
        vectors.append(_region_vectors(damage, low_field, voxels, patterns, rng))
        if region.modality == "t1":
            volumes.append(_region_volumes_ml(damage, low_field, head_ml, rng))
            features.append(Feature(f"{region.name}_ml", "volumes", region.name, "t1"))

    age_mean, age_sd = np.array([AGES[name] for name in classes])[labels].T
    age = rng.normal(age_mean, age_sd)
    csf_medians = np.array([CSF_MEDIANS[name] for name in classes])[labels]
    csf = csf_medians * np.exp(rng.normal(0, LOG_CSF_SD, csf_medians.shape))
    sex = rng.integers(2, size=n).astype(float)
    features += [Feature(name, "csf") for name in CSF_MARKERS]
    features.append(Feature("age", "age"))
    values = np.column_stack([*volumes, csf, age])
    cohort = Cohort(values, tuple(features), labels, classes, np.arange(n), scanner, age, sex, head_ml)
    return VectorCohort(cohort, tuple(graded), vectors)
