import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import support
from neuroddx.core.bundle import ROOT
from support import tsv

EXPECTED = """
dataset_description.json report.html predictions.tsv qc/subjects.tsv model/model.json model/README.md
features/volumes.tsv features/lesions.tsv features/grading.tsv features/features.tsv features/features.json
evaluation/metrics.tsv evaluation/predictions.tsv evaluation/confusion.tsv evaluation/confounds.tsv
figures/classifiers.png figures/classifiers.svg figures/classifiers.tsv figures/importance_t1.nii.gz
sub-sim001/anat/sub-sim001_dseg.nii.gz sub-sim001/anat/sub-sim001_desc-brain_mask.nii.gz
sub-sim001/anat/sub-sim001_desc-icv_mask.nii.gz sub-sim001/figures/sub-sim001_qc.png
sub-simnew1/sub-simnew1_report.html provenance/settings.json provenance/versions.json
"""


def test_a_run_writes_its_outputs_and_leaves_nothing_temporary(finished):
    assert [name for name in EXPECTED.split() if not (finished.out / name).is_file()] == []
    assert not [*finished.out.rglob(".partial*"), *finished.out.glob("work/conformed/*"), *finished.out.rglob("*.sock")]
    assert set(tsv(finished.out / "qc/subjects.tsv")["status"]) == {"ok"}
    described = json.loads((finished.out / "features/features.json").read_text())
    assert list(tsv(finished.out / "features/features.tsv"))[2:] == list(described)
    assert all(one["used_labels"] == name.startswith("grade_") for name, one in described.items())


def test_the_output_passes_the_bids_validator(finished):
    command = [Path(sys.executable).with_name("bids-validator-deno"), finished.out, "--json"]
    said = subprocess.run(command, capture_output=True, env=support.OFFLINE | {"DENO_NO_UPDATE_CHECK": "1"}).stdout
    assert json.loads(said)["summary"]["totalFiles"] > 100
    assert [issue for issue in json.loads(said)["issues"]["issues"] if issue["severity"] == "error"] == []


def test_an_unlabelled_row_is_predicted_and_never_trained_on(finished):
    assert tsv(finished.out / "predictions.tsv")["source"].tolist() == ["cross-validation"] * 8 + ["model"]
    for name in ("evaluation/predictions.tsv", "provenance/model_key.tsv"):
        assert "simnew1" not in set(tsv(finished.out / name)["participant_id"])


def test_inputs_are_checksummed_and_untouched(finished):
    inputs = json.loads((finished.out / "provenance/records/sub-sim001/measure.json").read_text())["inputs"]
    assert inputs["t1"]["sha256"] == hashlib.sha256((finished.folder / "sim001_T1w.nii.gz").read_bytes()).hexdigest()
    assert len(list(finished.folder.iterdir())) == 9 * 2 + 3


def test_the_model_is_private_nameless_and_free_of_pickles(finished):
    model = finished.out / "model"
    for path in (model, *model.rglob("*"), finished.out / "provenance/model_key.tsv"):
        assert not path.stat().st_mode & 0o077
    for path in [*model.rglob("*.*"), *(finished.out / "model-shareable").iterdir()]:
        assert path.suffix in (".json", ".npz", ".md") and b"sim00" not in path.read_bytes()
        assert str(finished.folder).encode() not in path.read_bytes()


def test_the_shareable_model_has_no_rows_of_people(finished):
    folder = finished.out / "model-shareable"
    card = json.loads((folder / "model.json").read_text())
    assert not card["holds_patient_data"] and "pseudonyms" not in card and not (folder / "grading").exists()
    assert "balanced_accuracy" in card["cross_validation"] and "grade_" not in (folder / "parameters.json").read_text()
    with np.load(folder / "parameters.npz") as arrays:
        assert all(array.shape[:1] != (8,) or array.dtype == bool for array in arrays.values())


def test_predict_with_a_moved_model_gives_the_cross_validations_probabilities(project, tmp_path):
    said = tsv(project.out / "evaluation/predictions.tsv").query("classifier == 'ensemble' and features == 'all'")
    said, table = said[said["fold"] == 1], project.subjects
    held = table["participant_id"].isin(said["participant_id"])
    new = table[held].drop(columns="diagnosis")
    new.loc[99, ["participant_id", "t1"]] = "broken", "config.yaml"
    new.to_csv(project.folder / "new.tsv", sep="\t", index=False)
    project.subjects = table[~held]
    project.run()
    model = shutil.move(project.out / "model", tmp_path / "moved")
    shutil.rmtree(project.out)
    support.neuroddx(
        "predict", model, "--subjects", project.folder / "new.tsv", "--out", tmp_path / "new", "--cores", 2
    )
    found = tsv(tmp_path / "new/predictions.tsv").set_index("participant_id")
    columns = ["p_AD", "p_SMC"]
    assert found.loc[said["participant_id"], columns].to_numpy() == pytest.approx(said[columns].to_numpy(), abs=1e-4)
    assert found.loc["broken", columns].isna().all() and "no diagnosis" in found.at["broken", "warnings"]


def test_predict_refuses_another_library(finished, tmp_path):
    options = "--subjects", finished.folder / "participants.tsv", "--out", tmp_path / "out"
    said = support.neuroddx("predict", finished.out / "model", *options, "--library", "neuromorphometrics30", ok=False)
    assert "was trained with library" in said and not (tmp_path / "out").exists()


def test_plain_snakemake_has_nothing_to_do_and_makes_its_own_report(project):
    command = [sys.executable, "-m", "snakemake", "--cores", "1", "--configfile", project.config]
    assert "Nothing to be done" in subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    project.run("--report", project.folder / "snakemake.zip", env=support.OFFLINE)
    assert (project.folder / "snakemake.zip").stat().st_size > 10_000
