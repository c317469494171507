"""Simulated cohorts with no images: region vectors as if in template space, for tests and benchmarks."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.features.cohort import Cohort, Feature, GradedRegion
from neuroddx.features.gram import inner_products
from neuroddx.simulation.people import AGES, CSF

TONG_COUNTS = {"SMC": 118, "AD": 219, "FTLD": 92, "DLB": 47, "VaD": 24}
SCANNERS = {"1 T": 86, "1.5 T": 97, "3 T": 317}
MODES = 24  # of normal variation in a region


@dataclass(frozen=True)
class VectorCohort:
    cohort: Cohort
    regions: tuple[GradedRegion, ...]
    vectors: list[Array]

    def gram(self, region: int) -> Array:
        return inner_products(self.vectors[region])


def vector_cohort(
    counts: Mapping[str, int] = TONG_COUNTS,
    regions: tuple[int, int] = (138, 130),
    voxels: int = 400,
    seed: int = 0,
    effect: float = 1.0,
) -> VectorCohort:
    """`seed` draws the people, not the diseases' patterns. `regions` counts T1 and FLAIR ones."""
    world, rng, classes = np.random.default_rng(2017), np.random.default_rng(seed), tuple(sorted(counts))
    labels = rng.permutation(np.repeat(np.arange(len(classes)), [counts[name] for name in classes]))
    n, shares = len(labels), np.array(list(SCANNERS.values())) / sum(SCANNERS.values())
    scanner, head = rng.choice(list(SCANNERS), n, p=shares), rng.normal(1450, 130, n)
    ill = np.array([name != "SMC" for name in classes])
    severity = (
        effect
        * ill
        * (np.eye(len(classes))[labels] * rng.gamma(4, 0.25, (n, 1)) + rng.exponential(0.25, (n, len(classes))))
    )
    graded = tuple(
        GradedRegion(f"region{k}", modality)
        for modality, count in zip(("t1", "flair"), regions, strict=True)
        for k in range(count)
    )
    vectors, volumes = [], []
    for region in graded:
        reaches = np.array([(name == "VaD") == (region.modality == "flair") for name in classes])
        loss = severity @ (reaches * (world.random(len(classes)) < 0.2) * world.uniform(0.4, 1, len(classes)))
        shapes = world.standard_normal((MODES + 2, voxels), np.float32)
        amounts = np.column_stack(
            [rng.standard_normal((n, MODES)), 1.1 * loss + rng.standard_normal(n), 2.0 * (scanner == "1 T")]
        )
        vectors.append(
            (128 + 3 * amounts.astype(np.float32) @ shapes + 18 * rng.standard_normal((n, voxels), np.float32))
            .clip(1, 255)
            .astype(np.uint8)
        )
        if region.modality == "t1":
            volumes.append(head / 200 * np.exp(0.1 * (rng.standard_normal(n) - 0.8 * loss) + 0.04 * (scanner == "1 T")))
    age = rng.normal(*np.array([AGES[name] for name in classes])[labels].T)
    csf = np.array([CSF[name] for name in classes])[labels] * np.exp(rng.normal(0, 0.35, (n, 3)))
    features = [Feature(f"{r.name}_ml", "volumes", r.name, "t1") for r in graded[: regions[0]]]
    features += [Feature(name, "csf") for name in ("abeta42", "ttau", "ptau")] + [Feature("age", "age")]
    sex = rng.integers(2, size=n).astype(float)
    return VectorCohort(
        Cohort(
            np.column_stack([*volumes, csf, age]),
            tuple(features),
            labels,
            classes,
            np.arange(n),
            scanner,
            age,
            sex,
            head,
        ),
        graded,
        vectors,
    )
