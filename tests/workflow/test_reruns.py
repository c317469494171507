"""A rerun does only what changed. Each test starts from a copy of a finished run, so moving one is tested too."""

import os
import shutil
import subprocess
import sys

import pytest

import support
from neuroddx.core.bundle import ROOT
from neuroddx.io.images import write_image
from neuroddx.pipeline.steps import SCAN_STEPS

STEPS = [step.name for step in SCAN_STEPS]


def imaging(planned):
    assert "report" in planned
    return {step: planned[step] for step in STEPS if step in planned}


def test_a_second_run_does_nothing(project):
    assert "Nothing to be done" in project.run()


def test_a_new_subject_is_the_only_one_imaged(project):
    shutil.copy(project.folder / "sim001_T1w.nii.gz", project.folder / "new.nii.gz")
    project.edit(99, participant_id="new", t1="new.nii.gz", diagnosis="AD")
    assert imaging(project.planned()) == dict.fromkeys(STEPS, 1)


@pytest.mark.parametrize(
    "change", [lambda p: p.edit(0, diagnosis="AD"), lambda p: p.set("evaluation", rusboost_rounds=31)]
)
def test_a_diagnosis_or_classifier_setting_needs_no_imaging(project, change):
    change(project)
    planned = project.planned()
    assert imaging(planned) == {} and planned["evaluate"] == 2


def test_a_dry_run_changes_nothing_that_describes_the_results(project):
    config, recorded = project.config.read_text(), (project.out / "provenance/settings.json").read_text()
    project.set("evaluation", rusboost_rounds=31)
    assert "evaluate" in project.planned()
    assert (project.out / "provenance/settings.json").read_text() == recorded
    project.config.write_text(config)
    assert "Nothing to be done" in project.run()


def test_a_dry_run_shows_one_cluster_job_a_subject(project):
    project.set("imaging", resolution_mm=2)
    assert project.run("-n", "--profile", "slurm").count("Group job subject") == 9


def test_a_replaced_scan_reruns_its_subject_even_if_the_file_is_older(project):
    write_image(project.folder / "sim002_T1w.nii.gz", support.head(3.0).t1)
    os.utime(project.folder / "sim002_T1w.nii.gz", (0, 0))
    assert imaging(project.planned()) == dict.fromkeys(STEPS, 1)


def test_a_replaced_scan_is_noticed_without_snakemakes_own_notes(project):
    shutil.rmtree(project.out / ".snakemake")
    (project.folder / "simnew1_T1w.nii.gz").write_bytes(b"")
    assert "FAILED simnew1" in project.run()


def test_a_corrected_mask_reruns_its_subject_from_stripping(project):
    shutil.copy(project.out / "sub-sim001/anat/sub-sim001_desc-icv_mask.nii.gz", project.folder / "mask.nii.gz")
    project.edit(0, brain_mask="mask.nii.gz")
    assert imaging(project.planned()) == dict.fromkeys(STEPS[2:], 1)


def test_another_library_reruns_from_fusion(project):
    project.set("atlas", library="neuromorphometrics30")
    assert imaging(project.planned()) == dict.fromkeys(STEPS[5:], 9)


def test_lampes_structures_need_no_new_fusion_even_with_a_new_cache(project, monkeypatch):
    monkeypatch.setenv("NEURODDX_CACHE", str(project.folder / "new cache"))
    project.set("atlas", lampe=True)
    assert imaging(project.planned()) == dict.fromkeys(STEPS[6:], 9)


def test_a_deleted_result_is_made_again(project):
    (project.out / "sub-sim001/anat/sub-sim001_dseg.nii.gz").unlink()
    assert imaging(project.planned()) == dict.fromkeys(STEPS[5:], 1)


def test_deleting_the_work_folder_and_the_cache_costs_no_imaging(project, monkeypatch):
    monkeypatch.setenv("NEURODDX_CACHE", str(project.folder / "new cache"))
    shutil.rmtree(project.out / "work")
    project.edit(0, age="50")
    assert imaging(project.planned()) == {}


def test_a_reinstall_elsewhere_reruns_nothing(project, tmp_path):
    for name in ("workflow", "profiles", "envs", "resources", "atlases", "config"):
        shutil.copytree(ROOT / name, tmp_path / "install" / name, copy_function=shutil.copy)
    shutil.copy(ROOT / "Snakefile", tmp_path / "install")
    command = [sys.executable, "-m", "snakemake", "--cores", "1", "--configfile", project.config]
    assert (
        "Nothing to be done" in subprocess.run(command, cwd=tmp_path / "install", capture_output=True, text=True).stderr
    )


def test_a_removed_subject_is_gone_from_every_table_and_the_model(project):
    key = support.tsv(project.out / "provenance/model_key.tsv").set_index("participant_id")["pseudonym"]
    project.subjects = project.subjects.drop(index=0)
    assert f"See {project.out / 'report.html'}" in project.run()
    for path in [*project.out.rglob("*.tsv"), *project.out.glob("*.html"), project.out / "model/model.json"]:
        assert "sim001" not in path.read_text() and key["sim001"] not in path.read_text(), path
    assert key["sim002"] in (project.out / "model/model.json").read_text()
