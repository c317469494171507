import pytest

from neuroddx.config.load import from_file, resolve, schema
from neuroddx.errors import InputError
from neuroddx.pipeline.launch import load_config


def load(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    return load_config([tmp_path / "config.yaml"])


def test_a_real_cohort_gets_full_settings_and_paths_from_its_own_file(tmp_path):
    config = load(tmp_path, "subjects: data/table.tsv\n")
    assert (config["subjects"], config["output"]) == (str(tmp_path / "data/table.tsv"), str(tmp_path / "results"))
    assert (config["imaging"]["resolution_mm"], config["atlas"]["library"]) == (1, "neuromorphometrics30")


def test_a_setting_overrides_its_protocol(tmp_path):
    evaluation = load(tmp_path, "protocol: tong2017\nevaluation: {repeats: 2}\n")["evaluation"]
    assert (evaluation["repeats"], evaluation["folds"], evaluation["volumes"]) == (2, 10, "raw")


def test_every_protocol_obeys_the_schema(tmp_path):
    for name, evaluation in schema("config")["x-protocols"].items():
        assert resolve([{"evaluation": evaluation}], tmp_path)["evaluation"].items() >= evaluation.items(), name


def test_all_mistakes_are_named_at_once(tmp_path):
    with pytest.raises(InputError) as caught:
        load(tmp_path, "protocl: quick\nimaging: {resolution_mm: fine}\nevaluation: {classifiers: [svn]}\n")
    lines = str(caught.value).splitlines()
    assert len(lines) == 3 and any("did you mean protocol?" in line for line in lines)


def test_names_that_yaml_would_convert_stay_text(tmp_path):
    assert load(tmp_path, "classes: {control: no, vascular: 010}\n")["classes"] == {"control": "no", "vascular": "010"}


@pytest.mark.parametrize(("text", "cause"), [("label: a\nlabel: b\n", "set twice"), ("a: [", "not valid YAML")])
def test_broken_yaml_is_refused(tmp_path, text, cause):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        from_file(tmp_path / "config.yaml")
