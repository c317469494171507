import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import support


@pytest.fixture
def patient(finished, tmp_path):
    """The arguments of a one-patient prediction, and a check of its result."""
    table = finished.subjects.tail(1)
    table[["t1", "flair"]] = f"{finished.folder}/" + table[["t1", "flair"]]
    table.to_csv(tmp_path / "new.tsv", sep="\t", index=False)
    yield "predict", finished.out / "model", "--subjects", tmp_path / "new.tsv", "--out", tmp_path / "out"
    found, wanted = (support.tsv(out / "predictions.tsv")["p_AD"].iloc[-1] for out in (tmp_path / "out", finished.out))
    assert found == pytest.approx(wanted, abs=1e-4)


@pytest.mark.skipif("NEURODDX_TEST_SLURM" not in os.environ, reason="needs a Slurm of its own; see .ci/with-slurm")
def test_slurm_runs_one_job_a_subject(patient):
    flags = "--slurm-status-command", "squeue", "--slurm-no-account", "--slurm-init-seconds-before-status-checks", 2
    said = support.neuroddx(*patient, "--profile", "slurm", "--cores", 2, *flags, "--seconds-between-status-checks", 2)
    assert said.count("has been submitted with SLURM jobid") == 4  # the template, the library, the scan, its reading


def test_cluster_generic_runs_through_any_submit_command(patient, tmp_path):
    submit = tmp_path / "submit"
    submit.write_text(f'#!/bin/sh\necho "$1" >> {tmp_path}/asked\nsh "$2" >&2\necho 1\n')
    submit.chmod(0o755)
    flags = "--cluster-generic-submit-cmd", f"{submit} {{resources.mem_mb}}", "--seconds-between-status-checks", 1
    support.neuroddx(*patient, "--profile", "cluster-generic", *flags)
    assert len((tmp_path / "asked").read_text().split()) == 4


def test_the_scheduler_gathers_no_threads_as_jobs_finish(project):
    project.set("evaluation", repeats=30)
    command, most = [*support.COMMAND, "run", project.config, "--cores", "1", "--until", "scanner_regression"], 0
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
        while child.poll() is None:
            most = max(most, len(list(Path(f"/proc/{child.pid}/task").iterdir())))
            time.sleep(0.05)
    assert child.returncode == 0 and len(list(project.out.glob("logs/scanner_regression/*"))) > 60 and most < 25


def test_a_job_with_one_thread_starts_no_other():
    script = """
from neuroddx.core.parallel import limit_threads
limit_threads(1)
import os, numpy as np, support
from neuroddx.estimators import BoostingClassifier
from neuroddx.imaging.preprocess.bias import correct_bias
from neuroddx.imaging.preprocess.flair import align_flair
head = support.head(3.0)
t1 = correct_bias(head.t1.like(head.t1.data.astype("f")), head.intracranial)
align_flair(head.flair.like(head.flair.data.astype("f")), t1, head.intracranial)
BoostingClassifier().fit(np.eye(300) @ np.eye(300), np.arange(300) % 2)
print(sum(int(open(f"/proc/self/task/{task}/stat").read().split()[13]) > 1 for task in os.listdir("/proc/self/task")))
"""
    environment = {key: value for key, value in os.environ.items() if "THREADS" not in key}
    tests = support.ROOT / "tests"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tests, env=environment).strip() == b"1"
