"""From scans' records and table rows to the cohort that learning takes."""

from collections.abc import Callable, Sequence

import numpy as np

from neuroddx.config.settings import Settings
from neuroddx.features.cohort import Cohort, Feature
from neuroddx.io.tables import normalise_name
from neuroddx.pipeline.cohort.study_folder import Scan

type Values = dict[Feature, float | None]


def _volumes(scan: Scan) -> Values:
    return {Feature(f"{region}_ml", "volumes", region, "t1"): ml for region, ml in scan.record.volumes.items()}


def _lampe(scan: Scan) -> Values:
    return {Feature(f"lampe_{name}", "lampe", modality="t1"): size for name, size in scan.record.lampe.items()}


def _lesions(scan: Scan) -> Values:
    values = {}
    for name, ml in scan.record.lesions.items():
        region = "" if name == "total" else name
        values[Feature(f"lesion_{name}_ml", "lesions", region, "flair")] = ml
    return values


def _csf(scan: Scan) -> Values:
    markers = {"abeta42": scan.row.abeta42, "ttau": scan.row.ttau, "ptau": scan.row.ptau}
    return {Feature(name, "csf"): value for name, value in markers.items() if value is not None}


def _age(scan: Scan) -> Values:
    return {} if scan.row.age is None else {Feature("age", "age"): scan.row.age}


def _cognitive(scan: Scan) -> Values:
    return {Feature(name, "cognitive"): score for name, score in scan.row.cognitive.items()}


# How each block of features is read from a scan, in the order of the columns. Gradings are added in each fold.
BLOCKS: tuple[Callable[[Scan], Values], ...] = (_volumes, _lampe, _lesions, _csf, _age, _cognitive)


def features_of(scans: Sequence[Scan], settings: Settings) -> list[Feature]:
    """All that any scan has, but for the label itself, and age if the settings leave it out."""
    barred = {normalise_name(settings.label)}
    if not settings.features.age:
        barred.add("age")
    features = dict.fromkeys(feature for block in BLOCKS for scan in scans for feature in block(scan))
    return [feature for feature in features if normalise_name(feature.name) not in barred]


def cohort_of(
    scans: Sequence[Scan], features: Sequence[Feature], classes: Sequence[str], scanner_regression: str
) -> Cohort:
    """One row a scan, with NaN for a feature that it lacks."""
    values = []
    for scan in scans:
        measured = {**block(scan) for block in BLOCKS}
        values.append([measured.get(feature) for feature in features])
    rows = [scan.row for scan in scans]
    people: dict[str, int] = {}
    return Cohort(
        values=np.array(values, float),
        features=tuple(features),
        labels=np.array([classes.index(row.label) if row.label else -1 for row in rows]),
        classes=tuple(classes),
        person=np.array([people.setdefault(row.participant_id, len(people)) for row in rows]),
        scanner=np.array([row.scanner_group(scanner_regression) for row in rows], str),
        age=np.array([row.age for row in rows], float),
        sex=np.array([row.sex for row in rows], float),
        head_ml=np.array([scan.record.head_ml for scan in scans], float),
    )
