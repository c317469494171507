"""Train on the whole cohort: the saved models, and the exported feature tables."""

import hashlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroddx import __version__
from neuroddx.config.settings import BUILTIN_LIBRARY, DEFAULT_LIBRARY
from neuroddx.core.geometry import Array
from neuroddx.evaluation.experiments import FULL, MODEL, SHAREABLE, Experiment
from neuroddx.evaluation.fold_features import FoldFeatures
from neuroddx.evaluation.results import Results
from neuroddx.evaluation.study import Study
from neuroddx.io.files import load, owner_only, write_json
from neuroddx.io.tables import write_table
from neuroddx.model.folder import save_model
from neuroddx.model.model import Model, train
from neuroddx.pipeline import layout
from neuroddx.pipeline.cohort.context import Context
from neuroddx.pipeline.cohort.gram import stored_gram, stored_vectors
from neuroddx.report.model_card import model_card


def exported_values(study: Study, full: FoldFeatures) -> Array:
    """Every feature of every row: measurements as they are, then the whole-cohort gradings."""
    assert full.gradings is not None
    return np.hstack([study.cohort.values, full.gradings[np.argsort(np.r_[full.fold.train, full.fold.test])]])


def _write_features(context: Context, study: Study, full: FoldFeatures) -> None:
    values, folder = exported_values(study, full), context.root / "features"
    graded = np.array([feature.group == "grading" for feature in study.features])
    write_json(
        folder / "features.json", {f.name: asdict(f) | {"used_labels": f.group == "grading"} for f in study.features}
    )
    for name, columns, label in (("grading", graded, []), ("features", graded | True, [context.settings["label"]])):
        rows = (
            [*context.identity(s), *[s.row["label"] or None] * len(label), *row]
            for s, row in zip(context.usable, values[:, columns].tolist(), strict=True)
        )
        write_table(
            folder / f"{name}.tsv",
            [*context.id_columns, *label, *(f.name for f, used in zip(study.features, columns, strict=True) if used)],
            rows,
        )


def _card(context: Context, model: Model, experiment: Experiment, results: Results) -> dict[str, Any]:
    settings, atlases, metrics = context.settings, context.atlases, results.tables["metrics"]
    own = metrics[(metrics["classifier"] == experiment.classifier) & (metrics["features"] == experiment.features)]
    library = atlases.library if atlases.library in (BUILTIN_LIBRARY, DEFAULT_LIBRARY) else None
    return {
        "neuroddx": __version__,
        "library_hash": atlases.hash,
        "needs": {
            "imaging": {key: settings["imaging"][key] for key in ("resolution_mm", "atlases", "stripper")},
            "atlas": {"library": library, "white_matter": atlases.white_matter, "lampe": atlases.lampe},
        },
        "simulated": "simulate" in settings,
        "label": settings["label"],
        "control": settings["classes"].get("control"),
        "people": dict(zip(model.classes, model.people.tolist(), strict=True)),
        "holds_patient_data": model.reference is not None,
        "evaluation": settings["evaluation"],
        "cross_validation": {
            row.metric: {"mean": row.mean, "ci_low": row.ci_low, "ci_high": row.ci_high} for row in own.itertuples()
        },
    }


def _save_private(context: Context, model: Model, card: dict[str, Any], rows: Array) -> None:
    """A pseudonym is a hash of the scan's voxels, and rows are sorted by it, so neither name nor order tells who."""
    assert model.reference is not None
    grams, scans = context.root / layout.GRAMS, context.usable
    names = np.array(["ref-" + hashlib.sha256(scans[row].files["mni_t1"].read_bytes()).hexdigest()[:8] for row in rows])
    order = np.argsort(names, kind="stable")
    rows, reference = rows[order], model.reference.take(order)
    reference = replace(reference, person=pd.factorize(reference.person)[0])
    with owner_only():
        write_table(
            context.root / layout.MODEL_KEY,
            ["pseudonym", *context.id_columns],
            ([n, *context.identity(scans[r])] for n, r in zip(names[order], rows, strict=True)),
        )
        save_model(
            context.root / "model",
            replace(model, reference=reference),
            card | {"pseudonyms": names[order].tolist()},
            model_card(card, model),
            lambda k: (stored_vectors(grams, k, len(scans))[rows], stored_gram(grams, k)[np.ix_(rows, rows)]),
        )


def run(root: Path) -> None:
    context, study, results = Context(root), load(root / layout.STUDY), load(root / layout.SUMMARY)
    prepared = load(root / layout.split_file(FULL, "graded"))
    for experiment in (SHAREABLE, MODEL):
        track = results.out_of_fold[experiment]
        model = train(
            study, experiment, prepared, context.settings["classes"].get("control"), track.thresholds, track.accuracy
        )
        card = _card(context, model, experiment, results)
        if experiment == MODEL:
            _save_private(context, model, card, prepared[0].fold.train)
        else:
            save_model(root / "model-shareable", model, card, model_card(card, model), None)
    _write_features(context, study, prepared[0])
