"""Snakemake's own flags, profiles and `module` mean what its manual says."""

import shutil

import pytest
import yaml

import support
from support import ROOT, STEPS, imaging, job_counts, snakemake

LABELS = "sub-sim001/anat/sub-sim001_dseg.nii.gz"


@pytest.mark.parametrize("flag", ["--dry-run", "--dag", "--summary"])
def test_looking_changes_nothing(project, flag):
    project.set("imaging", resolution_mm=2)
    project.edit(0, diagnosis="AD")
    (project.out / LABELS).unlink()
    before = project.contents()
    project.run(flag)
    assert project.contents() == before


def test_a_dry_run_of_a_new_study_writes_no_file(unrun):
    before = unrun.contents()
    assert imaging(unrun.planned()) == dict.fromkeys(STEPS, 9)
    assert unrun.contents() == before


def test_the_summary_has_every_image_and_table_with_its_rule(finished, project):
    rows = [line.split("\t") for line in project.run("--summary").splitlines() if line.count("\t") > 4]
    rule_of = {row[0]: row[2] for row in rows}
    made = [*finished.out.glob("sub-*/**/*.*"), *finished.out.glob("features/*"), *finished.out.glob("model*/*")]
    assert len(made) > 9 * 19 and [path for path in made if str(path.relative_to(finished.out)) not in rule_of] == []
    assert (rule_of[LABELS], rule_of["evaluation/metrics.tsv"]) == ("fuse_labels", "summarise")


def test_delete_all_output_leaves_no_image_or_table_and_the_folder_stays_ours(project):
    project.run("--delete-all-output")
    left = [path for path in project.contents() if path.is_relative_to(project.out)]
    assert [path for path in left if path.suffix in (".gz", ".tsv", ".html", ".png", ".svg", ".npz", ".txt")] == []
    assert imaging(project.planned()) == dict.fromkeys(STEPS, 9)


def test_touch_accepts_the_results_as_they_are(project):
    shutil.copy(project.folder / "sim002_T1w.nii.gz", project.folder / "new.nii.gz")
    project.edit(1, t1="new.nii.gz", age="50")
    tables = project.tables()
    assert imaging(project.planned()) == dict.fromkeys(STEPS, 1)
    project.run("--touch")
    assert "Nothing to be done" in project.run() and project.tables() == tables


def test_forcerun_redoes_a_rule_and_all_that_follows(project):
    planned = project.planned("--forcerun", "parcellate_wm")
    assert imaging(planned) == {"parcellate_wm": 9, "measure": 9} and "report" in planned


def test_until_stops_at_a_rule_and_the_next_run_goes_on_from_there(unrun):
    unrun.run("--until", "bias_correct")
    assert len(list(unrun.out.glob("sub-*/anat/*preproc_T1w.nii.gz"))) == 9 and not list(unrun.out.rglob("*mask*"))
    assert imaging(unrun.planned()) == dict.fromkeys(STEPS[2:], 9)


def test_one_image_can_be_asked_for(project):
    before = (project.out / LABELS).read_bytes()
    (project.out / LABELS).unlink()
    assert imaging(job_counts(snakemake(LABELS, "--configfile", project.config, cwd=ROOT))) == {"fuse_labels": 1}
    assert (project.out / LABELS).read_bytes() == before


@pytest.fixture(params=[{"printshellcmds": True}, {"rerun-triggers": ["mtime"]}], ids=["every trigger", "only times"])
def with_own_profile(request, project):
    """A function that plans the project from a folder whose own default profile takes the place of ours."""
    (project.folder / "profiles/default").mkdir(parents=True)
    (project.folder / "profiles/default/config.yaml").write_text(yaml.safe_dump(request.param))
    options = "--snakefile", ROOT / "Snakefile", "--configfile", project.config, "--dry-run"
    return lambda: job_counts(snakemake(*options, cwd=project.folder))


def test_a_users_own_profile_neither_redoes_finished_work_nor_misses_a_change(project, with_own_profile):
    assert with_own_profile() == {}
    project.edit(0, diagnosis="AD")
    planned = with_own_profile()
    assert imaging(planned) == {} and planned["evaluate"] == 2
    (project.folder / "sim002_T1w.nii.gz").write_bytes(b"another scan")
    project.set("atlas", lampe=True)
    assert imaging(with_own_profile()) == dict.fromkeys(STEPS[:6], 1) | dict.fromkeys(STEPS[6:], 9)


HOST = """
module ddx:
    snakefile: {snakefile!r}
    config: {config!r}

use rule * from ddx as ddx_*

rule copy:
    input: rules.ddx_predict.output[0]
    output: "copied.tsv"
    shell: "cp {{input:q}} {{output}}"
"""


def test_another_workflow_imports_this_one_and_keeps_its_own_working_directory(finished, tmp_path):
    table = finished.subjects.tail(1)
    table[["t1", "flair"]] = f"{finished.folder}/" + table[["t1", "flair"]]
    table.to_csv(tmp_path / "new.tsv", sep="\t", index=False)
    config = {"subjects": "new.tsv", "model": str(finished.out / "model"), "output": "dementia results"}
    (tmp_path / "Snakefile").write_text(HOST.format(snakefile=str(ROOT / "Snakefile"), config=config))
    snakemake("copied.tsv", cwd=tmp_path)
    found, wanted = (
        support.tsv(path)["p_AD"].iloc[-1] for path in (tmp_path / "copied.tsv", finished.out / "predictions.tsv")
    )
    assert found == pytest.approx(wanted, abs=1e-4)
    assert "Nothing to be done" in snakemake("ddx_all", cwd=tmp_path)
