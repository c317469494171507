"""Train on the whole cohort: the saved models, and the exported feature tables."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from neuroddx import __version__
from neuroddx.config.settings import BUILTIN_LIBRARY, DEFAULT_LIBRARY
from neuroddx.core.geometry import Array
from neuroddx.evaluation.experiments import FULL, MODEL, SHAREABLE, Experiment
from neuroddx.evaluation.fold_features import FoldFeatures
from neuroddx.evaluation.results import Results
from neuroddx.evaluation.study import Study
from neuroddx.io.files import load_pickle, owner_only, sha256, write_json
from neuroddx.io.tables import write_table
from neuroddx.model.model import Model
from neuroddx.model.storage.card import AtlasNeeds, Evaluation, ImagingNeeds, ModelCard, Needs, Score
from neuroddx.model.storage.folder import save_model
from neuroddx.model.storage.reference import ReferenceRegion
from neuroddx.model.train import train
from neuroddx.pipeline import layout
from neuroddx.pipeline.cohort.gram import CohortGrams
from neuroddx.pipeline.cohort.study_folder import StudyFolder
from neuroddx.pipeline.provenance import RunSettings
from neuroddx.pipeline.steps import imaging_versions
from neuroddx.report.model_card import model_card

PSEUDONYM_DIGITS = 8


def exported_values(study: Study, whole_cohort: FoldFeatures) -> Array:
    """Shaped (rows, features): the measurements as they are, and then the gradings from the whole cohort."""
    assert whole_cohort.gradings is not None
    cohort_order = np.argsort(np.concatenate([whole_cohort.fold.train, whole_cohort.fold.test]))
    return np.hstack([study.cohort.values, whole_cohort.gradings[cohort_order]])


def _write_features(folder: StudyFolder, study: Study, values: Array) -> None:
    descriptions = {
        feature.name: asdict(feature) | {"used_labels": feature.group == "grading"} for feature in study.features
    }
    write_json(folder.root / layout.FEATURE_DESCRIPTIONS, descriptions)
    names = [feature.name for feature in study.features]
    measured = len(study.cohort.features)
    feature_rows, grading_rows = [], []
    for scan, row in zip(folder.usable, values.tolist(), strict=True):
        feature_rows.append([*folder.id_cells(scan), scan.row.label or None, *row])
        grading_rows.append([*folder.id_cells(scan), *row[measured:]])
    write_table(folder.root / layout.FEATURES, [*folder.id_columns, folder.settings.label, *names], feature_rows)
    write_table(folder.root / layout.GRADINGS, [*folder.id_columns, *names[measured:]], grading_rows)


def _card(settings: RunSettings, model: Model, experiment: Experiment, results: Results) -> ModelCard:
    metrics = results.tables["metrics"]
    metrics = metrics[(metrics["classifier"] == experiment.classifier) & (metrics["features"] == experiment.features)]
    atlases, imaging = settings.atlases, settings.imaging
    library = atlases.library if atlases.library in (BUILTIN_LIBRARY, DEFAULT_LIBRARY) else None
    return ModelCard(
        neuroddx=__version__,
        library_hash=atlases.hash,
        needs=Needs(
            imaging=ImagingNeeds(
                resolution_mm=imaging.resolution_mm, atlases=imaging.atlases, stripper=imaging.stripper
            ),
            atlas=AtlasNeeds(library=library, white_matter=atlases.white_matter, lampe=atlases.lampe),
        ),
        imaging_versions=imaging_versions(),
        simulated=settings.simulate is not None,
        label=settings.label,
        control=settings.classes.control,
        people=dict(zip(model.classes, model.people.tolist(), strict=True)),
        holds_patient_data=model.reference is not None,
        evaluation=Evaluation.model_validate(settings.evaluation.model_dump(mode="json")),
        cross_validation={
            row.metric: Score(mean=row.mean, ci_low=row.ci_low, ci_high=row.ci_high) for row in metrics.itertuples()
        },
    )


def _reference_regions(folder: StudyFolder, count: int, rows: Array) -> Iterator[ReferenceRegion]:
    grams = CohortGrams(folder.root / layout.GRAMS)
    for region in range(count):
        vectors = grams.vectors(region, len(folder.usable))[rows]
        yield ReferenceRegion(grams.voxels(region), vectors, grams.gram(region)[np.ix_(rows, rows)])


def _save_private_model(folder: StudyFolder, model: Model, card: ModelCard, rows: Array) -> None:
    """A pseudonym is a hash of the scan's voxels, and rows are sorted by it, so neither name nor order tells who."""
    assert model.reference is not None
    scans = folder.usable
    pseudonyms = np.array([f"ref-{sha256([scans[row].files['mni_t1']])[:PSEUDONYM_DIGITS]}" for row in rows])
    order = np.argsort(pseudonyms, kind="stable")
    rows, pseudonyms = rows[order], pseudonyms[order]
    reference = model.reference.take(order)
    model = replace(model, reference=replace(reference, person=pd.factorize(reference.person)[0]))
    card = card.model_copy(update={"pseudonyms": pseudonyms.tolist()})
    key = [[pseudonym, *folder.id_cells(scans[row])] for pseudonym, row in zip(pseudonyms, rows, strict=True)]
    with owner_only():
        write_table(folder.root / layout.MODEL_KEY, ["pseudonym", *folder.id_columns], key)
        regions = _reference_regions(folder, len(model.regions), rows)
        save_model(folder.root / layout.MODEL, model, card, model_card(card, model), regions)


def run(root: Path) -> None:
    folder = StudyFolder(root)
    study: Study = load_pickle(root / layout.STUDY)
    results: Results = load_pickle(root / layout.SUMMARY)
    folds: list[FoldFeatures] = load_pickle(root / layout.split_file(FULL, "graded"))
    for experiment in (SHAREABLE, MODEL):
        model = train(study, experiment, folds, folder.settings.classes.control, results.out_of_fold[experiment])
        card = _card(folder.settings, model, experiment, results)
        if experiment == SHAREABLE:
            save_model(root / layout.SHAREABLE_MODEL, model, card, model_card(card, model), reference=())
        else:
            _save_private_model(folder, model, card, folds[0].fold.train)
    _write_features(folder, study, exported_values(study, folds[0]))
