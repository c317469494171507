import runpy

import jsonschema
import pytest
import yaml

from neuroddx.config.columns import COLUMNS
from neuroddx.config.load import layer_from_file, resolve
from neuroddx.config.rows import SubjectRow
from neuroddx.config.settings import PROTOCOLS
from neuroddx.errors import InputError
from neuroddx.pipeline.snakefile import load_settings
from support import ROOT

SCHEMAS = ROOT / "workflow" / "schemas"


def load(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    return load_settings([tmp_path / "config.yaml"])


def test_a_real_cohort_gets_full_settings_and_paths_from_its_own_file(tmp_path):
    settings = load(tmp_path, "subjects: data/table.tsv\n")
    assert (settings.subjects, settings.output) == (tmp_path / "data/table.tsv", tmp_path / "results")
    assert (settings.imaging.resolution_mm, settings.atlas.library) == (1, "neuromorphometrics30")


def test_a_setting_overrides_its_protocol(tmp_path):
    evaluation = load(tmp_path, "protocol: tong2017\nevaluation: {repeats: 2}\n").evaluation
    assert (evaluation.repeats, evaluation.folds, evaluation.volumes) == (2, 10, "raw")


def test_a_key_left_empty_keeps_its_default(tmp_path):
    settings = load(tmp_path, "output:\nprotocol: quick\nclasses:\natlas: {library: null}\nevaluation:\n  repeats: ~\n")
    assert settings == load(tmp_path, "protocol: quick\n") and settings.evaluation.repeats == 1


@pytest.mark.parametrize("name", PROTOCOLS)
def test_every_protocol_is_valid_and_applied(tmp_path, name):
    assert resolve([{"protocol": name}], tmp_path).evaluation.model_dump(mode="json").items() >= PROTOCOLS[name].items()


def test_all_mistakes_are_named_at_once(tmp_path):
    with pytest.raises(InputError) as caught:
        load(tmp_path, "protocl: quick\nimaging: {resolution_mm: fine}\nevaluation: {classifiers: [svn]}\n")
    lines = str(caught.value).splitlines()
    assert len(lines) == 3 and any("did you mean protocol?" in line for line in lines)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("imaging: {resolution: 2}", r"imaging\.resolution is not a setting; did you mean resolution_mm"),
        ("imaging: {resolution_mm: nan}", r"imaging\.resolution_mm: 'nan' is not allowed"),
        ("imaging: {orientation: LRS}", r"imaging\.orientation: .* such as LAS"),
        ("evaluation: {classifiers: [svm, svm]}", "svm is listed twice"),
        ("evaluation: {classifiers: []}", "at least one"),
        ("evaluation: {priors: {AD: 0}}", "a number above 0 for each class"),
        ("atlas: builtin", "atlas must hold `key: value` lines"),
        ("simulate: {seed: 2}", r"simulate\.people must be set"),
        ("subjects: a.tsv\nbids: b", "set only one of"),
    ],
)
def test_a_mistake_is_named_by_its_key(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_names_that_yaml_would_convert_stay_text(tmp_path):
    classes = load(tmp_path, "classes: {control: no, vascular: 010}\n").classes
    assert (classes.control, classes.vascular) == ("no", "010")


@pytest.mark.parametrize(("text", "cause"), [("label: a\nlabel: b\n", "set twice"), ("a: [", "not valid YAML")])
def test_broken_yaml_is_refused(tmp_path, text, cause):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        layer_from_file(tmp_path / "config.yaml")


def test_the_schemas_are_those_that_make_schemas_writes():
    generated = runpy.run_path(str(SCHEMAS / "generate.py"))["schema_files"]()
    assert {path.name: path.read_text() for path in SCHEMAS.glob("*.yaml")} == generated


def test_the_config_schema_takes_the_demo_and_refuses_a_typo():
    schema, demo = (
        yaml.safe_load(path.read_text()) for path in (SCHEMAS / "config.schema.yaml", ROOT / "config/demo.yaml")
    )
    jsonschema.validate(demo, schema)
    for wrong in ({"protocl": "quick"}, {"evaluation": {"classifiers": ["svn"]}}, {"imaging": {"resolution_mm": 9}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, schema)


def test_every_column_has_a_place_in_a_row():
    assert COLUMNS.keys() <= SubjectRow.model_fields.keys()
