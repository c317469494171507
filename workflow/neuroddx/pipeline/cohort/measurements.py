"""From scans' records and table rows to the cohort that learning takes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from neuroddx.config.subjects import CSF_COLUMNS, scanner_of
from neuroddx.features.cohort import Cohort, Feature
from neuroddx.io.tables import plain
from neuroddx.pipeline.cohort.context import Scan


def _measured(scan: Scan) -> dict[Feature, float | None]:
    record, row = scan.record, scan.row
    found = {Feature(f"{name}_ml", "volumes", name, "t1"): value for name, value in record["volumes"].items()}
    found |= {Feature(f"lampe_{name}", "lampe", "", "t1"): value for name, value in record.get("lampe", {}).items()}
    found |= {
        Feature(f"lesion_{name}_ml", "lesions", name * (name != "total"), "flair"): value
        for name, value in record.get("lesions", {}).items()
    }
    found |= {
        Feature(name, "age" if name == "age" else "csf"): row[name] for name in (*CSF_COLUMNS, "age") if name in row
    }
    return found | {Feature(name, "cognitive"): value for name, value in row["cognitive"].items()}


def cohort_of(
    scans: Sequence[Scan], classes: Sequence[str], settings: Mapping[str, Any], features: Sequence[Feature] = ()
) -> Cohort:
    """With `features`, exactly those columns; otherwise all that any scan has and the settings allow."""
    measured = [_measured(scan) for scan in scans]
    if not features:
        barred = {plain(settings["label"]), "" if settings["features"]["age"] else "age"}
        order = ("volumes", "lampe", "lesions", "csf", "age", "cognitive")
        seen = dict.fromkeys(feature for one in measured for feature in one if plain(feature.name) not in barred)
        features = sorted(seen, key=lambda feature: order.index(feature.group))
    people: dict[str, int] = {}
    return Cohort(
        values=np.array([[one.get(feature) for feature in features] for one in measured], float),
        features=tuple(features),
        labels=np.array([classes.index(scan.row["label"]) if scan.row["label"] else -1 for scan in scans]),
        classes=tuple(classes),
        person=np.array([people.setdefault(scan.row["participant_id"], len(people)) for scan in scans]),
        scanner=np.array([scanner_of(scan.row, settings["evaluation"]["scanner_regression"]) for scan in scans], str),
        age=np.array([scan.row.get("age") for scan in scans], float),
        sex=np.array([scan.row.get("sex") for scan in scans], float),
        head_ml=np.array([scan.record["head_ml"] for scan in scans], float),
    )
