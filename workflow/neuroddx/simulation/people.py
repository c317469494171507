"""Simulated people: class, age, CSF values and how ill they are. Planning uses it, so it imports no NumPy."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from neuroddx.config.settings import SimulationSettings

CONTROL = "SMC"  # subjective memory complaints

# The mean and SD of each class's age, from Tong 2017. Every other number here is our own invention.
AGES = {
    "SMC": (60.4, 8.5),
    "AD": (65.9, 7.3),
    "FTLD": (63.2, 6.7),
    "DLB": (68.5, 5.7),
    "VaD": (68.1, 8.6),
}
CSF_MARKERS = ("abeta42", "ttau", "ptau")
CSF_MEDIANS = {
    "SMC": (870, 260, 46),
    "AD": (480, 620, 85),
    "FTLD": (860, 380, 48),
    "DLB": (700, 340, 52),
    "VaD": (680, 310, 44),
}
MEDIAN_LESION_ML = {"SMC": 0.5, "AD": 1.5, "FTLD": 0.8, "DLB": 1.5, "VaD": 30}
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

FEMALE_SHARE = 0.45
FIELD_STRENGTHS = (3.0, 1.0, 3.0, 1.5)  # in tesla, given out in turn
LOG_CSF_SD = 0.28
LOG_LESION_SD = 0.6
MAX_LESION_ML = 80
SEVERITY_RANGE = (0.5, 1.4)  # of a person's own disease, drawn uniformly
COMORBIDITY_RATE = 7  # each other disease's severity is exponential, with a mean of one over this


@dataclass(frozen=True)
class Person:
    name: str
    disease: str
    labelled: bool  # whether the subject table gives the diagnosis; if not, this is a patient to predict
    age: float
    female: bool
    field_strength: float
    csf: tuple[float, ...]  # in the order of CSF_MARKERS
    severity: Mapping[str, float]  # by disease: everyone has a little of the others
    lesion_ml: float
    seed: int  # of their head


def _draw_person(name: str, disease: str, labelled: bool, field_strength: float, rng: random.Random) -> Person:
    age = round(rng.gauss(*AGES[disease]), 1)
    female = rng.random() < FEMALE_SHARE
    csf = tuple(round(median * math.exp(rng.gauss(0, LOG_CSF_SD))) for median in CSF_MEDIANS[disease])
    severity = {}
    for other in ATROPHY:
        severity[other] = rng.uniform(*SEVERITY_RANGE) if other == disease else rng.expovariate(COMORBIDITY_RATE)
    lesion_ml = min(MEDIAN_LESION_ML[disease] * math.exp(rng.gauss(0, LOG_LESION_SD)), MAX_LESION_ML)
    return Person(name, disease, labelled, age, female, field_strength, csf, severity, lesion_ml, rng.getrandbits(32))


def simulated_people(recipe: SimulationSettings) -> list[Person]:
    """The labelled cohort, class by class, and then the unlabelled patients."""
    counts = {str(disease): count for disease, count in recipe.people.items()}
    cohort = []
    for disease in AGES:
        cohort += [disease] * counts.get(disease, 0)
    people = []
    for k, disease in enumerate([*cohort, *recipe.patients]):
        labelled = k < len(cohort)
        name = f"sim{k + 1:03}" if labelled else f"simnew{k + 1 - len(cohort)}"
        field_strength = FIELD_STRENGTHS[k % len(FIELD_STRENGTHS)]
        people.append(_draw_person(name, disease, labelled, field_strength, random.Random(f"{recipe.seed} {k}")))
    return people


def subject_rows(people: list[Person]) -> tuple[list[str], list[list[Any]]]:
    """The headings and rows of these people's subject table."""
    columns = ["participant_id", "t1", "flair", "diagnosis", "age", "sex", "field_strength", *CSF_MARKERS]
    rows = []
    for person in people:
        scans = [f"{person.name}_T1w.nii.gz", f"{person.name}_FLAIR.nii.gz"]
        diagnosis = person.disease if person.labelled else ""
        sex = "F" if person.female else "M"
        rows.append([person.name, *scans, diagnosis, person.age, sex, person.field_strength, *person.csf])
    return columns, rows
