"""The contributors' page shows whole changes, and they work."""

import os
import re
import shutil
import subprocess
import sys

import pytest

import support
from support import ROOT, tsv

CHANGES = re.findall(r"```diff\n(.*?)```", (ROOT / "docs/contributing.md").read_text(), re.DOTALL)


@pytest.fixture
def changed_copy(tmp_path):
    copy = tmp_path / "code"
    for name in ("workflow", "profiles", "envs", "resources", "atlases", "config"):
        shutil.copytree(ROOT / name, copy / name)
    shutil.copy(ROOT / "Snakefile", copy)
    for change in CHANGES:
        subprocess.run(["git", "apply"], input=change, text=True, cwd=copy, check=True)
    return copy


def test_each_change_applies_and_touches_at_most_three_files_with_its_schema(changed_copy):
    assert len(CHANGES) == 4 and (changed_copy / "workflow/neuroddx/pipeline/scan/mask_cortex.py").exists()
    for change in CHANGES:
        paths = re.findall(r"^\+\+\+ b/(.*)", change, re.MULTILINE)
        changes_a_schema = any("/config/" in path for path in paths)
        assert len(paths) + changes_a_schema <= 3


@pytest.mark.slow
def test_a_finished_study_gains_all_four(changed_copy, project):
    environment = os.environ | {"PYTHONPATH": str(changed_copy / "workflow")}
    subprocess.run([sys.executable, "workflow/schemas/generate.py"], cwd=changed_copy, env=environment, check=True)
    assert "- lda" in (changed_copy / "workflow/schemas/config.schema.yaml").read_text()
    project.set("evaluation", classifiers=["rusboost", "lda"], feature_sets=["all", "asymmetry"])
    project.run(env=environment)
    metrics = tsv(project.out / "evaluation/metrics.tsv")
    assert "lda" in set(metrics["classifier"]) and "LDA" in (project.out / "report.html").read_text()
    assert tsv(project.out / "qc/subjects.tsv")["brain_share"].between(0.6, 1).all()
    assert "asymmetry" in set(metrics["features"])
    assert tsv(project.out / "features/features.tsv")["hippocampal_asymmetry"].abs().between(0, 0.3).all()
    assert len(list(project.out.glob("sub-*/anat/*_desc-cortex_mask.nii.gz"))) == 9
    assert support.job_counts(project.run("-n", env=environment)) == {}
