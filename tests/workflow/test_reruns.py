"""A rerun does only what changed. Each test starts from a copy of a finished run, so moving one is tested too."""

import os
import shutil
import subprocess
import sys

import pytest

import support
from neuroddx.core.bundle import ROOT
from neuroddx.io.images import write_image
from support import STEPS


def imaging(planned):
    assert "report" in planned
    return support.imaging(planned)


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


def test_file_times_that_a_copy_has_reversed_cost_no_imaging_and_a_forced_step_still_reaches_the_later_ones(project):
    shutil.rmtree(project.out / ".snakemake")
    for age, step in enumerate(STEPS):
        os.utime(project.out / f"provenance/records/sub-sim001/{step}.json", (2e9 - age, 2e9 - age))
    assert imaging(project.planned()) == {}
    assert imaging(project.planned("--forcerun", "normalise")) == dict.fromkeys(STEPS[4:], 9)


def test_a_record_that_was_cut_short_is_made_again(project):
    os.truncate(project.out / "provenance/records/sub-sim001/fuse_labels.json", 100)
    assert imaging(project.planned()) == dict.fromkeys(STEPS[5:], 1)


def test_going_back_to_an_earlier_setting_is_a_change_too(project):
    before = project.config.read_text()
    project.set("evaluation", seed=1)
    project.run("--until", "stamp", "collect")
    project.config.write_text(before)
    assert "collect" in project.planned("--rerun-triggers", "mtime")


def test_rows_with_and_without_a_session_run_together(project):
    project.subjects = project.subjects.assign(session=[""] * 8 + ["a"])
    project.run("--until", "tabulate")
    assert (project.out / "sub-simnew1/ses-a/anat/sub-simnew1_ses-a_dseg.nii.gz").exists()
    assert support.tsv(project.out / "qc/subjects.tsv")["session"].dropna().tolist() == ["a"]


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
