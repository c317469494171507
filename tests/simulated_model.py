"""A small model of simulated region vectors. As a script, it stores an example of the format in a given folder."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import support
from neuroddx.evaluation.experiments import FULL, MODEL
from neuroddx.evaluation.fold_features import grade, regress_scanner
from neuroddx.model.predict import predict
from neuroddx.model.storage.card import ModelCard
from neuroddx.model.storage.folder import open_model, save_model
from neuroddx.model.storage.reference import ReferenceRegion
from neuroddx.model.train import train
from neuroddx.pipeline.steps import imaging_versions
from neuroddx.simulation.vectors import vector_cohort

PEOPLE = {"SMC": 30, "AD": 20, "FTLD": 6}
SIZE = {"regions": (6, 2), "voxels": 40, "effect": 2}
PATIENT_FIELDS = ("values", "labels", "person", "scanner", "age", "sex", "head_ml")


def write_model(folder):
    """Gives the model as it was before it was stored."""
    simulated = vector_cohort(PEOPLE, **SIZE)
    study = replace(support.study_of(simulated, classifiers=["ensemble"]), models=(MODEL,))
    tested = support.cross_validate(study, simulated.gram).out_of_fold[MODEL]
    folds = grade(study, simulated.gram, regress_scanner(study, study.with_inner(study.outer_fold(FULL), FULL)))
    model = train(study, MODEL, folds, "SMC", tested)
    card = ModelCard(
        neuroddx="test",
        library_hash="none",
        needs={
            "imaging": {"resolution_mm": 1, "atlases": 20, "stripper": "atlas"},
            "atlas": {"library": "builtin", "white_matter": "derived", "lampe": False},
        },
        imaging_versions=imaging_versions(),
        simulated=True,
        label="diagnosis",
        control="SMC",
        people=PEOPLE,
        holds_patient_data=True,
        evaluation=study.settings.model_dump(mode="json"),
        cross_validation={},
    )
    regions = (ReferenceRegion(np.arange(40) + k, one, simulated.gram(k)) for k, one in enumerate(simulated.vectors))
    save_model(folder, model, card, "Simulated.\n", regions)
    return model


def new_patients():
    new = vector_cohort({"SMC": 2, "AD": 2, "FTLD": 2}, **SIZE, seed=1)
    return replace(new, cohort=replace(new.cohort, person=new.cohort.person + 1000))


def predictions(folder, change=lambda cohort: cohort):
    stored, new = open_model(folder), new_patients()
    return predict(stored.model, change(new.cohort), stored.reference.grams_with(new.vectors))


if __name__ == "__main__":
    example, patients = Path(sys.argv[1]), new_patients()
    write_model(example)
    np.savez_compressed(
        example / "simulated_patients.npz",
        vectors=patients.vectors,
        probabilities=[one.probabilities for one in predictions(example)],
        **{name: getattr(patients.cohort, name) for name in PATIENT_FIELDS},
    )
