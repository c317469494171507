"""Read the scans that have no label, and write predictions.tsv and their pages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from neuroddx.core.parallel import chunks
from neuroddx.evaluation.experiments import MODEL
from neuroddx.features.cohort import Cohort
from neuroddx.io.files import load, remove
from neuroddx.io.tables import read_table, write_table
from neuroddx.model.card import read_card
from neuroddx.model.folder import grams_with, load_model
from neuroddx.model.model import Model
from neuroddx.model.plausible_sets import plausible
from neuroddx.model.predict import Reading, read
from neuroddx.pipeline import layout
from neuroddx.pipeline.cohort.context import Context, Scan
from neuroddx.pipeline.cohort.gram import region_vectors
from neuroddx.pipeline.cohort.measurements import cohort_of
from neuroddx.pipeline.patient_page import write_patient_page
from neuroddx.report.person.page import Diagnosis


def _with_people(context: Context, model: Model, patients: Cohort, scans: Sequence[Scan]) -> Cohort:
    """In the run that trained it, the key tells which reference scans are the patient's own."""
    known = {}
    if model.reference is not None and "model" not in context.settings:
        known = dict(zip(read_table(context.root / layout.MODEL_KEY).cells(1), model.reference.person, strict=True))
    return replace(patients, person=np.array([known.get(scan.row["participant_id"], -1) for scan in scans]))


def _readings(context: Context, folder: Path, model: Model, scans: Sequence[Scan]) -> Iterator[tuple[Reading, Cohort]]:
    for batch in chunks(len(scans), 64):
        patients = cohort_of(scans[batch], model.classes, read_card(folder), model.table_features)
        vectors = next(region_vectors(context.maps, model.regions, [scan.files for scan in scans[batch]]))
        readings = read(model, _with_people(context, model, patients, scans[batch]), grams_with(folder, vectors))
        yield from ((reading, patients.take(np.array([k]))) for k, reading in enumerate(readings))


def _cells(model: Model, said: Any, allowed: Any, warnings: Sequence[str], source: str) -> list[Any]:
    names = np.array(model.classes)
    return [str(names[said.argmax()]), *said, "; ".join(names[allowed]), "; ".join(warnings), source]


def run(root: Path) -> None:
    context = Context(root)
    folder = Path(context.settings.get("model", root / "model"))
    model, card, cells = load_model(folder), read_card(folder), {}
    for scan in context.scans:
        remove(scan.files["page"])
    if "model" not in context.settings:
        track, usable = load(root / layout.SUMMARY).out_of_fold[MODEL], context.usable
        for row, said, allowed in zip(track.rows, track.said, plausible(track.said, track.thresholds[""]), strict=True):
            cells[usable[row].files.key] = _cells(model, said, allowed, usable[row].record["flags"], "cross-validation")
    patients = [scan for scan in context.usable if not scan.row["label"]]
    for scan, (reading, patient) in zip(patients, _readings(context, folder, model, patients), strict=True):
        cells[scan.files.key] = _cells(
            model, reading.probabilities, reading.plausible, [*scan.record["flags"], *reading.warnings], "model"
        )
        write_patient_page(context, scan, Diagnosis(model, card, reading, patient))
    for scan in context.scans:
        if not scan.usable and not scan.row["label"] and not scan.row.get("exclude"):
            write_patient_page(context, scan, None)
    nothing = [None] * (len(model.classes) + 2)
    rows = (
        [*context.identity(s), *cells.get(s.files.key, [*nothing, f"no diagnosis: {s.reason}", None])]
        for s in context.scans
    )
    write_table(
        root / "predictions.tsv",
        [*context.id_columns, "predicted", *(f"p_{name}" for name in model.classes), "plausible", "warnings", "source"],
        rows,
    )
