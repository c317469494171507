import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml

from neuroddx.errors import InputError
from neuroddx.estimators import ensemble
from neuroddx.model.predict import predict
from neuroddx.model.storage.folder import check_model, open_model
from neuroddx.model.storage.manifest import FORMAT_VERSION
from simulated_model import PATIENT_FIELDS, new_patients, predictions, write_model
from support import ROOT

EXAMPLES = [Path(__file__).parent / "examples" / f"format-{version}" for version in range(1, FORMAT_VERSION + 1)]
every_format = pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)


def assert_gives_what_it_gave_when_saved(example):
    stored = check_model(example)
    with np.load(example / "simulated_patients.npz") as saved:
        fields = {name: saved[name] for name in PATIENT_FIELDS}
        patients = replace(stored.model.reference, features=stored.model.measured_features, **fields)
        found = predict(stored.model, patients, stored.reference.grams_with(list(saved["vectors"])))
        assert np.allclose([one.probabilities for one in found], saved["probabilities"], atol=1e-4)


@every_format
def test_a_model_of_each_format_gives_what_it_gave_when_saved(example):
    assert_gives_what_it_gave_when_saved(example)


@every_format
def test_a_model_keeps_its_own_constants_when_the_codes_change(example, monkeypatch):
    monkeypatch.setattr(ensemble, "FLOOR", 0.3)
    assert_gives_what_it_gave_when_saved(example)
    model = open_model(example).model
    assert (model.ensemble.floor_, model.scaler.limit, model.grader.noise_inflation) == (0.003, 6, 1.3)


def test_storing_a_model_changes_no_prediction_and_no_centile(tmp_path):
    model, new = write_model(tmp_path / "model"), new_patients()
    stored = open_model(tmp_path / "model")
    before = predict(model, new.cohort, stored.reference.grams_with(new.vectors))
    for first, second in zip(before, predictions(tmp_path / "model"), strict=True):
        assert np.array_equal(first.probabilities, second.probabilities)
        assert np.array_equal(first.plausible, second.plausible)
        assert (first.warnings, first.drivers) == (second.warnings, second.drivers)
    centiles = (one.norms.centiles(new.cohort.values, new.cohort) for one in (model, stored.model))
    assert np.array_equal(*centiles, equal_nan=True)
    assert np.array_equal(stored.reference.voxels(3), np.arange(3, 43))


@pytest.mark.parametrize(("name", "schema"), [("model.json", "model"), ("parameters.json", "model-parameters")])
def test_the_files_follow_the_published_schemas_and_name_no_python_class_or_attribute(name, schema):
    text = (EXAMPLES[-1] / name).read_text()
    jsonschema.validate(json.loads(text), yaml.safe_load((ROOT / f"workflow/schemas/{schema}.schema.yaml").read_text()))
    assert not re.search(r'Classifier|"kind"|\w_"', text)


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@every_format
@pytest.mark.parametrize("damage", [flip_a_byte, lambda path: os.truncate(path, 60), Path.unlink])
@pytest.mark.parametrize("part", ["parameters.json", "parameters.npz", "grading"])
def test_damage_to_any_file_is_refused(example, damage, part, tmp_path):
    copy = shutil.copytree(example, tmp_path / "model")
    damage(max(path for path in copy.rglob("*.*") if str(path.relative_to(copy)).startswith(part)))
    with pytest.raises(InputError, match="incomplete or damaged"):
        check_model(copy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace('"resolution_mm": 1.0', '"resolution_mm": 2.0'), "model.json has been changed"),
        (lambda text: text[:200], "incomplete or damaged"),
        (lambda text: "[]", "incomplete or damaged"),
        (lambda text: '{"format_version": 99}', "has format 99.*upgrade neuroddx"),
    ],
)
def test_a_changed_or_newer_card_is_refused(change, message, tmp_path):
    copy = shutil.copytree(EXAMPLES[-1], tmp_path / "model")
    (copy / "model.json").write_text(change((copy / "model.json").read_text()))
    with pytest.raises(InputError, match=message):
        open_model(copy)
