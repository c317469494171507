import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import support
from neuroddx.errors import InputError
from neuroddx.evaluation.experiments import FULL, MODEL
from neuroddx.evaluation.fold_features import grade, regress_scanner
from neuroddx.features.norms import fit_norms
from neuroddx.model.folder import grams_with, load_model, save_model
from neuroddx.model.model import train
from neuroddx.model.predict import read
from neuroddx.simulation.vectors import vector_cohort

STORED = Path(__file__).parent / "stored"
SIZE = {"regions": (6, 2), "voxels": 40, "effect": 2}


def write_model(folder):
    simulated = vector_cohort({"SMC": 30, "AD": 20, "FTLD": 6}, **SIZE)
    study = replace(support.study_of(simulated, classifiers=["ensemble"]), models=(MODEL,))
    track = support.cross_validate(study, simulated.gram).out_of_fold[MODEL]
    prepared = grade(study, simulated.gram, regress_scanner(study, study.with_inner(study.outer_fold(FULL), FULL)))
    model = train(study, MODEL, prepared, "SMC", track.thresholds, track.accuracy)
    save_model(folder, model, {}, "Simulated.\n", lambda k: (simulated.vectors[k], simulated.gram(k)))
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model") / "model")


def readings(folder, change=lambda cohort: cohort):
    new = vector_cohort({"SMC": 2, "AD": 2, "FTLD": 2}, **SIZE, seed=1)
    patients = change(replace(new.cohort, person=new.cohort.person + 1000))
    return read(load_model(folder), patients, grams_with(folder, new.vectors))


@pytest.mark.parametrize("stored", sorted(STORED.glob("format-*")), ids=lambda path: path.name)
def test_a_model_of_each_format_gives_what_it_gave_when_saved(stored):
    with np.load(stored / "simulated_patients.npz") as saved:
        model = load_model(stored)
        fields = {name: saved[name] for name in ("values", "labels", "person", "scanner", "age", "sex", "head_ml")}
        patients = replace(model.reference, features=model.table_features, **fields)
        found = read(model, patients, grams_with(stored, list(saved["vectors"])))
        assert np.allclose([one.probabilities for one in found], saved["probabilities"], atol=1e-4)


def test_a_class_too_small_is_never_ruled_out(folder):
    plausible = np.array([one.plausible for one in readings(folder)])
    assert plausible[:, 1].all() and not plausible.all()


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda c: replace(c, values=c.values * ([1] * 6 + [np.nan] * 3 + [1])), "no CSF: cross-validated"),
        (lambda c: replace(c, scanner=np.full(len(c), "new")), "scanner is not one"),
        (lambda c: replace(c, values=c.values * ([0.4] * 6 + [1] * 4)), "unlike the training cohort"),
    ],
)
def test_an_unusual_patient_is_read_with_a_warning(folder, change, warning):
    assert sum(warning in " ".join(one.warnings) for one in readings(folder)) <= 1
    for one in readings(folder, change):
        assert warning in " ".join(one.warnings) and one.probabilities.sum() == pytest.approx(1)


def test_a_damaged_or_newer_model_is_refused(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "model")
    (copy / "parameters.json").write_text("{}")
    with pytest.raises(InputError, match="damaged"):
        load_model(copy)
    (copy / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="upgrade"):
        load_model(copy)


def test_new_controls_have_uniform_centiles():
    known, new = (vector_cohort({"SMC": n}, (20, 0), voxels=2, seed=n).cohort for n in (60, 500))
    centiles = fit_norms(known.values[:, :20], known).centiles(new.values[:, :20], new)
    assert np.mean(centiles < 5) == pytest.approx(0.05, abs=0.015)
    assert fit_norms(known.values[:10, :20], known.take(np.arange(10))) is None
