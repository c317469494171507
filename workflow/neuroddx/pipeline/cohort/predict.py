"""Predict the scans that have no label, write their pages, and write predictions.tsv for every row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from neuroddx.core.geometry import Array
from neuroddx.core.parallel import chunks
from neuroddx.evaluation.experiments import MODEL
from neuroddx.io.files import load_pickle, remove
from neuroddx.io.tables import read_table, write_table
from neuroddx.model.model import Model
from neuroddx.model.plausible_sets import plausible
from neuroddx.model.predict import predict
from neuroddx.model.storage.card import ModelCard, read_card
from neuroddx.model.storage.folder import StoredModel, open_model
from neuroddx.pipeline import layout
from neuroddx.pipeline.cohort.measurements import cohort_of
from neuroddx.pipeline.cohort.person_page import write_person_page
from neuroddx.pipeline.cohort.region_vectors import SCANS_AT_ONCE, model_voxels, region_vectors
from neuroddx.pipeline.cohort.study_folder import Scan, StudyFolder
from neuroddx.report.person.page import Diagnosis

NOT_IN_REFERENCE = -1

type Cells = list[str | float | None]  # a row of predictions.tsv, without its ID


def _reference_people(folder: StudyFolder, model: Model) -> dict[str, int]:
    """In the run that trained it, the key tells which reference scans are a patient's own, and must not grade them."""
    if model.reference is None or folder.settings.model:
        return {}
    key = read_table(folder.root / layout.MODEL_KEY)
    return dict(zip(key.cells(key.require("participant_id")), model.reference.person, strict=True))


def _diagnose(folder: StudyFolder, stored: StoredModel, card: ModelCard, scans: Sequence[Scan]) -> Iterator[Diagnosis]:
    model = stored.model
    voxels = model_voxels(stored, folder)
    people = _reference_people(folder, model)
    for batch in chunks(len(scans), SCANS_AT_ONCE):
        patients = cohort_of(scans[batch], model.measured_features, model.classes, card.evaluation.scanner_regression)
        person = np.array([people.get(scan.row.participant_id, NOT_IN_REFERENCE) for scan in scans[batch]])
        grams = stored.reference.grams_with(region_vectors(voxels, scans[batch]))
        for k, prediction in enumerate(predict(model, replace(patients, person=person), grams)):
            yield Diagnosis(model, card, prediction, patients.take(np.array([k])))


def _cells(model: Model, probabilities: Array, in_set: Array, warnings: Sequence[str], source: str) -> Cells:
    plausible_classes = [name for name, is_plausible in zip(model.classes, in_set, strict=True) if is_plausible]
    leading = model.classes[probabilities.argmax()]
    return [leading, *probabilities, "; ".join(plausible_classes), "; ".join(warnings), source]


def _cross_validated(folder: StudyFolder, model: Model) -> dict[str, Cells]:
    """The labelled scans' predictions from the first repeat, by key."""
    tested = load_pickle(folder.root / layout.SUMMARY).out_of_fold[MODEL]
    probabilities = tested.probabilities[""][0]
    in_set = plausible(probabilities, model.thresholds[""])
    cells = {}
    for k, row in enumerate(tested.rows):
        scan = folder.usable[row]
        cells[scan.row.key] = _cells(model, probabilities[k], in_set[k], scan.record.flags, "cross-validation")
    return cells


def run(root: Path) -> None:
    folder = StudyFolder(root)
    model_folder = folder.settings.model or root / layout.MODEL
    stored, card = open_model(model_folder), read_card(model_folder)
    model = stored.model
    for scan in folder.scans:
        remove(scan.files["page"])

    cells = {} if folder.settings.model else _cross_validated(folder, model)
    patients = [scan for scan in folder.usable if not scan.row.label]
    for scan, diagnosis in zip(patients, _diagnose(folder, stored, card, patients), strict=True):
        prediction = diagnosis.prediction
        warnings = [*scan.record.flags, *prediction.warnings]
        cells[scan.row.key] = _cells(model, prediction.probabilities, prediction.plausible, warnings, "model")
        write_person_page(folder, scan, diagnosis)
    for scan in folder.scans:
        if scan.row.key not in cells:
            cells[scan.row.key] = [None, *[None] * len(model.classes), None, f"no diagnosis: {scan.reason}", None]
            if not scan.row.label and not scan.row.exclude:
                write_person_page(folder, scan, None)

    headings = ["predicted", *(f"p_{name}" for name in model.classes), "plausible", "warnings", "source"]
    rows = [[*folder.id_cells(scan), *cells[scan.row.key]] for scan in folder.scans]
    write_table(root / layout.PREDICTIONS, [*folder.id_columns, *headings], rows)
