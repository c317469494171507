"""What release 0.2 stored opens whole. It is taken from the repository's history, and really run.

Release 0.1 needs ANTsPy, so it cannot run here. `tests/model/storage` has a model that it saved.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import support

RELEASE_COMMIT = "7a513ec"


@pytest.fixture
def old_study(finished, tmp_path):
    """A study that the release has run, and an environment with the cache that it filled."""
    folder = tmp_path / "release"
    folder.mkdir()
    archive = subprocess.run(["git", "archive", RELEASE_COMMIT], cwd=support.ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    study = shutil.copytree(finished.folder, folder / "study", ignore=shutil.ignore_patterns("results"))
    environment = os.environ | {"NEURODDX_CACHE": str(folder / "cache")}
    command = [sys.executable, "-m", "neuroddx", "run", study / "config.yaml", "--cores", "2"]
    subprocess.run(command, env=environment | {"PYTHONPATH": str(folder / "workflow")}, check=True)
    return support.Project(study), environment


def assert_models_predict_as_before(study, environment, tmp_path):
    before = support.tsv(study.out / "predictions.tsv").tail(1).reset_index(drop=True)
    study.subjects.tail(1).to_csv(study.folder / "new.tsv", sep="\t", index=False)
    for name in ("model-shareable", "model"):
        options = "--subjects", study.folder / "new.tsv", "--out", tmp_path / "patients"
        support.neuroddx("predict", study.out / name, *options, env=environment)
    after = support.tsv(tmp_path / "patients/predictions.tsv")
    assert after["p_AD"][0] == pytest.approx(before["p_AD"][0], abs=1e-4)
    assert after["plausible"][0] == before["plausible"][0]


def test_a_study_of_release_0_2_keeps_its_imaging_its_cache_and_its_answers(old_study, tmp_path):
    study, environment = old_study
    assert_models_predict_as_before(study, environment, tmp_path)
    # A cluster run leaves every record with the time at which the scan's whole job ended.
    for step in support.STEPS:
        (study.out / f"provenance/records/sub-sim001/{step}.json").touch()
    tables = study.tables()
    images = {path: path.stat().st_mtime_ns for path in study.out.glob("sub-*/anat/*")}
    study.run(env=environment)
    assert {path: path.stat().st_mtime_ns for path in study.out.glob("sub-*/anat/*")} == images
    assert study.tables() == tables and not Path(environment["NEURODDX_CACHE"], "prepared/2").exists()
    assert "Nothing to be done" in study.run(env=environment)
