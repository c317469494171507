"""Simulated people: class, age, CSF values and how ill they are. Planning uses it, so it imports no NumPy."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from neuroddx.config.settings import SimulationSettings

# Ages are Tong's. CSF medians (amyloid, total tau, phosphorylated tau) and lesion loads are our invention.
AGES = {
    "SMC": (60.4, 8.5),
    "AD": (65.9, 7.3),
    "FTLD": (63.2, 6.7),
    "DLB": (68.5, 5.7),
    "VaD": (68.1, 8.6),
}
CSF = {
    "SMC": (870, 260, 46),
    "AD": (480, 620, 85),
    "FTLD": (860, 380, 48),
    "DLB": (700, 340, 52),
    "VaD": (680, 310, 44),
}
LESION_ML = {"SMC": 0.5, "AD": 1.5, "FTLD": 0.8, "DLB": 1.5, "VaD": 30}
# The share of its volume that each kind of region loses at severity one.
ATROPHY = {
    "SMC": {},
    "AD": {
        "hippocampus": 0.28,
        "entorhinal": 0.28,
        "amygdala": 0.22,
        "precuneus": 0.16,
        "angular": 0.16,
        "middle_temporal": 0.14,
    },
    "FTLD": {
        "frontal": 0.2,
        "orbital": 0.2,
        "insula": 0.2,
        "temporal_pole": 0.32,
        "left_hippocampus": 0.2,
        "caudate": 0.15,
    },
    "DLB": {"occipital": 0.14, "cuneus": 0.12, "putamen": 0.16, "basal_forebrain": 0.2, "hippocampus": 0.08},
    "VaD": {"thalamus": 0.12, "hippocampus": 0.1},
}


@dataclass(frozen=True)
class Person:
    name: str
    disease: str
    labelled: bool
    age: float
    female: bool
    field_strength: float
    csf: tuple[float, ...]
    severity: Mapping[str, float]  # everyone has a little of the other diseases
    lesion_ml: float
    seed: int


def simulated_people(recipe: SimulationSettings) -> list[Person]:
    counts = {str(disease): count for disease, count in recipe.people.items()}
    wanted = [(disease, True) for disease in AGES for _ in range(counts.get(disease, 0))]
    people = []
    for k, (disease, labelled) in enumerate(wanted + [(disease, False) for disease in recipe.patients]):
        rng = random.Random(f"{recipe.seed} {k}")
        people.append(
            Person(
                name=f"sim{k + 1:03}" if labelled else f"simnew{k + 1 - len(wanted)}",
                disease=disease,
                labelled=labelled,
                age=round(rng.gauss(*AGES[disease]), 1),
                female=rng.random() < 0.45,
                field_strength=(3.0, 1.0, 3.0, 1.5)[k % 4],
                csf=tuple(round(median * math.exp(rng.gauss(0, 0.28))) for median in CSF[disease]),
                severity={name: rng.uniform(0.5, 1.4) if name == disease else rng.expovariate(7) for name in ATROPHY},
                lesion_ml=min(LESION_ML[disease] * math.exp(rng.gauss(0, 0.6)), 80),
                seed=rng.getrandbits(32),
            )
        )
    return people


def subject_rows(people: list[Person]) -> tuple[list[str], list[list[Any]]]:
    columns = ["participant_id", "t1", "flair", "diagnosis", "age", "sex", "field_strength", "abeta42", "ttau", "ptau"]
    return columns, [
        [
            p.name,
            f"{p.name}_T1w.nii.gz",
            f"{p.name}_FLAIR.nii.gz",
            p.disease * p.labelled,
            p.age,
            "MF"[p.female],
            p.field_strength,
            *p.csf,
        ]
        for p in people
    ]
