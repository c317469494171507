"""One patient's page."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from neuroddx.config.rows import SubjectRow
from neuroddx.features.norms import FEWEST_CONTROLS
from neuroddx.io.records import ScanRecord
from neuroddx.report.anatomy import Anatomy, ramp
from neuroddx.report.colours import class_colours
from neuroddx.report.pages import photo_uri, render
from neuroddx.report.qc.overlay import Cut, sheet
lazy from neuroddx.features.cohort import Cohort
lazy from neuroddx.model.model import Model, without_scanner_effect
lazy from neuroddx.model.predict import Prediction
lazy from neuroddx.model.storage.card import ModelCard

KEY_REGIONS = (
    "hippocampus", "amygdala", "entorhinal_area", "temporal_pole", "middle_temporal_gyrus", "precuneus",
    "middle_frontal_gyrus", "anterior_insula", "putamen", "thalamus_proper", "lateral_ventricle",
)  # fmt: skip
MAP_CUTS: tuple[Cut, ...] = ((2, -18), (2, 8), (2, 30), (1, -18), (0, -26), (0, 26))


@dataclass(frozen=True)
class Diagnosis:
    model: Model
    card: ModelCard
    prediction: Prediction
    patient: Cohort


def _centiles(diagnosis: Diagnosis | None) -> tuple[dict[str, float], str]:
    """Each region's centile, or the reason why there are none."""
    if diagnosis is None:
        return {}, "they need a model's controls"
    model, patient = diagnosis.model, diagnosis.patient
    if diagnosis.card.control is None:
        return {}, "the model names no control class"
    if model.norms is None:
        return {}, f"the model has fewer than {FEWEST_CONTROLS} controls"
    if lacking := model.norms.lacking(patient)[0]:
        return {}, f"this patient's {' and '.join(lacking)} is not known"
    centiles = model.norms.centiles(without_scanner_effect(model.adjustment, patient), patient)[0]
    return {
        f.region: float(c)
        for f, c in zip(patient.features, centiles, strict=True)
        if f.group == "volumes" and np.isfinite(c)
    }, ""


def _volumes(volumes: Mapping[str, float | None], centiles: Mapping[str, float]) -> list[dict[str, Any]]:
    """The usual regions, and then any other pair with a side under the 2nd centile."""
    pairs = [name[5:] for name in volumes if name.startswith("left_") and f"right_{name[5:]}" in volumes]
    lowest = {
        stem: min(centiles.get(f"{side}_{stem}", 50) for side in ("left", "right"))
        for stem in pairs
        if (volumes[f"left_{stem}"] or 0) > 1
    }
    shown = [stem for stem in KEY_REGIONS if stem in pairs] or pairs[:12]
    shown += [stem for stem in sorted(lowest, key=lowest.__getitem__) if lowest[stem] < 2 and stem not in shown][:4]
    rows = []
    for stem in shown:
        left, right = volumes[f"left_{stem}"], volumes[f"right_{stem}"]
        sides = [{"ml": volumes[name], "centile": centiles.get(name)} for name in (f"left_{stem}", f"right_{stem}")]
        rows.append(
            {
                "name": stem,
                "sides": sides,
                "asymmetry": 200 * (left - right) / (left + right) if left and right else None,
            }
        )
    return rows


def _grading_maps(anatomy: Anatomy, diagnosis: Diagnosis, ranked: list[str]) -> tuple[str, str, float] | None:
    """The two likeliest classes' gradings, the colour scale as CSS, and the grading at its top."""
    gradings: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for feature, value in zip(diagnosis.model.features, diagnosis.prediction.values, strict=True):
        if feature.group == "grading" and np.isfinite(value):
            gradings[feature.graded_class][feature.modality][feature.region] = value
    shown = [(name, *next(iter(gradings[name].items()))) for name in ranked if gradings[name]][:2]
    if not shown:
        return None
    top = max(np.ceil(10 * max(max(values.values()) for *_, values in shown) - 1e-4), 1) / 10
    rows = [
        (
            f"{name} grading, {modality.upper()}",
            anatomy.panels(modality, {r: v / top for r, v in values.items()}, MAP_CUTS),
        )
        for name, modality, values in shown
    ]
    scale = ", ".join("rgb({:.0f} {:.0f} {:.0f})".format(*255 * colour) for colour in ramp()[::51])
    return photo_uri(sheet(rows, MAP_CUTS)), scale, float(top)


def _verdict(anatomy: Anatomy, diagnosis: Diagnosis) -> dict[str, Any]:
    model, reading, colours = diagnosis.model, diagnosis.prediction, class_colours(diagnosis.model.classes)
    classes = [
        {
            "name": name,
            "p": reading.probabilities[k],
            "plausible": reading.plausible[k],
            "colour": colours[name],
            "people": model.people[k],
            "too_small": model.thresholds[""][k] == 0,
        }
        for k in np.argsort(-reading.probabilities, kind="stable")
        for name in [model.classes[k]]
    ]
    reference, similar = model.reference, []
    for k in np.argsort(-reading.likeness, kind="stable")[:5] if reference else ():
        assert reference
        name = model.classes[reference.labels[k]]
        similar.append(
            {
                "pseudonym": diagnosis.card.pseudonyms[k],
                "name": name,
                "colour": colours[name],
                "weight": reading.likeness[k],
            }
        )
    return {
        "classes": classes,
        "drivers": list(reading.drivers.items())[:8],
        "similar": similar,
        "warnings": reading.warnings,
        "maps": _grading_maps(anatomy, diagnosis, [one["name"] for one in classes]),
        "card": diagnosis.card,
    }


def person_page(
    row: SubjectRow, record: ScanRecord, overlay: Path | None,
    anatomy: Anatomy | None, diagnosis: Diagnosis | None, *, simulated: bool,
) -> str:  # fmt: skip
    centiles, why_not = _centiles(diagnosis)
    return render(
        "patient.html",
        name=row.name,
        row=row,
        record=record,
        simulated=simulated or bool(diagnosis and diagnosis.card.simulated),
        overlay=overlay and photo_uri(overlay),
        verdict=_verdict(anatomy, diagnosis) if anatomy and diagnosis else None,
        volumes=_volumes(record.volumes, centiles) if record.status == "ok" else [],
        why_no_centiles=why_not,
    )
