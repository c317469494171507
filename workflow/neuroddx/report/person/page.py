"""One person's page, which prints on two sheets of A4.

`neuroddx segment` writes it without a model, so what only a diagnosis needs is imported lazily.
"""

# Without this, defining `Diagnosis` evaluates its annotations, and so runs the lazy imports.
from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from neuroddx.config.rows import SubjectRow
from neuroddx.io.records import ScanRecord
from neuroddx.report.anatomy import Anatomy
from neuroddx.report.names import display_name
from neuroddx.report.pages import format_number, jpeg_uri, render
from neuroddx.report.person.volumes import Centiles, volume_centiles, volume_table
lazy from neuroddx.features.cohort import Cohort
lazy from neuroddx.model.model import Model
lazy from neuroddx.model.predict import Prediction
lazy from neuroddx.model.storage.card import ModelCard
lazy from neuroddx.report.person.prediction import summarise_prediction

# These are only in qc/subjects.tsv. Every other QC figure, including any new one, is listed under the overlay.
UNLISTED_QC_FIGURES = frozenset({"brain_kept", "brain_ml", "contrast", "noise", "flair_coverage", "margin"})


class Diagnosis(NamedTuple):
    """A prediction, with the model that made it. It is not a dataclass, which would run the lazy imports."""

    model: Model
    card: ModelCard
    prediction: Prediction
    patient: Cohort  # with this person's measurements as its only row


@dataclass(frozen=True)
class SegmentationQuality:
    overlay_uri: str
    outcome: str  # passed, flagged or failed
    figures: list[str]  # such as "Head match 0.82"
    notes: list[str]


def _segmentation_quality(record: ScanRecord, overlay: Path) -> SegmentationQuality:
    if record.status != "ok":
        outcome = "failed"
    elif record.flags:
        outcome = "flagged"
    else:
        outcome = "passed"
    figures = []
    for name, value in record.qc.items():
        if name not in UNLISTED_QC_FIGURES:
            figures.append(f"{display_name(name)} {format_number(value)}")
    return SegmentationQuality(jpeg_uri(overlay), outcome, figures, record.notes)


def person_page(
    row: SubjectRow,
    record: ScanRecord,
    overlay: Path | None,
    anatomy: Anatomy | None,
    diagnosis: Diagnosis | None,
    *,
    simulated: bool,
) -> str:
    """The page as HTML. Without a diagnosis it shows only volumes and QC, and for a failed scan, the reason."""
    warnings = list(record.flags)
    centiles = Centiles(why_missing="they need the controls of a trained model")
    prediction = None
    if diagnosis is not None:
        simulated = simulated or diagnosis.card.simulated
        centiles = volume_centiles(diagnosis.model, diagnosis.card.control, diagnosis.patient)
        if anatomy is not None:
            warnings += diagnosis.prediction.warnings
            prediction = summarise_prediction(diagnosis.model, diagnosis.card, diagnosis.prediction, anatomy)
    return render(
        "person/page.html",
        row=row,
        record=record,
        simulated=simulated,
        warnings=warnings,
        prediction=prediction,
        lesion_ml=record.lesions.get("total"),
        structures=volume_table(record.volumes, centiles),
        why_no_centiles=centiles.why_missing,
        quality=_segmentation_quality(record, overlay) if overlay else None,
    )
