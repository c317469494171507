import os
import random
import shlex
import shutil
import signal
import subprocess
import time

import pytest

import support
from neuroddx.io.files import read_json, write_json
from neuroddx.pipeline.output_folder import claim_folder
from support import tsv


def test_an_unreadable_scan_is_named_everywhere_and_leaves_no_stale_result(project):
    os.truncate(project.folder / "sim002_T1w.nii.gz", 5000)
    assert "FAILED sim002" in "".join(project.run().splitlines()[-3:])
    row = tsv(project.out / "qc/subjects.tsv").set_index("participant_id").loc["sim002"]
    assert row["status"] == "failed" and "cut short" in row["reason"]
    assert "cut short" in (project.out / "report.html").read_text()
    assert "sim002" not in (project.out / "features/features.tsv").read_text()
    assert not list(project.out.glob("sub-sim002/*/*"))


@pytest.mark.parametrize(
    ("lost", "share", "message"), [(2, 0.2, "2 of 9 scans failed, which is over"), (4, 0.9, "every scan of SMC failed")]
)
def test_losing_too_many_fails_the_run_and_withdraws_the_old_results(project, lost, share, message):
    project.set(None, max_failed_share=share)
    for k in range(lost):
        (project.folder / f"sim00{k + 1}_T1w.nii.gz").unlink()
    assert message in project.run(ok=False)
    assert not any((project.out / name).exists() for name in ("report.html", "evaluation", "model", "predictions.tsv"))
    assert (project.out / "outdated/model/model.json").exists()


def test_a_passing_fault_is_tried_again_on_the_next_run(project):
    for step in ("fuse_labels", "parcellate_wm", "measure"):
        path = project.out / f"provenance/records/sub-sim001/{step}.json"
        write_json(path, read_json(path) | {"status": "interrupted", "step": "fuse_labels", "reason": "disk full"})
    planned = project.planned()
    assert planned["fuse_labels"] == planned["measure"] == 1 and "normalise" not in planned


def test_two_runs_cannot_share_a_folder(project):
    project.edit(0, age="50")
    with claim_folder(project.out, "run"):
        assert "another run is using" in project.run(ok=False)


def test_someone_elses_folder_is_not_overwritten(unrun):
    (unrun.out / "figures").mkdir(parents=True)
    assert "which neuroddx did not write" in unrun.run(ok=False)


@pytest.mark.parametrize("kills", [4, pytest.param(20, marks=pytest.mark.slow)])
def test_a_killed_run_resumes_to_the_same_tables(finished, unrun, kills):
    rng, command = random.Random(kills), [*support.COMMAND, "run", unrun.config, "--cores", "2"]
    while kills:
        child = subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)
        try:
            assert child.wait(rng.uniform(1, 25)) == 0 and unrun.tables() == finished.tables()
            shutil.rmtree(unrun.out)
        except subprocess.TimeoutExpired:
            (os.killpg if kills % 2 else os.kill)(child.pid, signal.SIGKILL)  # all of it, or only the scheduler
            child.wait()
            kills -= 1
            time.sleep(0.2)
    unrun.run()
    assert unrun.tables() == finished.tables() and not list(unrun.out.rglob(".partial*"))


def in_own_mounts(script):
    """Run a shell script whose mounts nobody else sees."""
    if subprocess.run("unshare -rm mount -t tmpfs none /mnt", shell=True, capture_output=True).returncode:
        pytest.skip("cannot mount a private file system here")
    done = subprocess.run(["unshare", "-rm", "bash", "-ec", script], capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-5000:]
    return done.stderr


def test_a_full_disk_resumes_to_the_same_tables(finished, unrun):
    out, run = shlex.quote(str(unrun.out)), shlex.join([*support.COMMAND, "run", str(unrun.config), "--cores", "2"])
    said = in_own_mounts(f"""
        mkdir {out}; mount -t tmpfs -o size=9m none {out}
        if {run}; then exit 1; fi
        mount -o remount,size=300m {out}; {run}
        cp -r {out} {out}.kept; umount -l {out}; mv -T {out}.kept {out}""")
    assert "No space left" in said and unrun.tables() == finished.tables()


def test_a_read_only_install_and_home_work(finished, tmp_path):
    scan = finished.folder / "sim001_T1w.nii.gz"
    options = ["segment", str(scan), "--library", "builtin", "--resolution-mm", "3", "--out", str(tmp_path / "out")]
    in_own_mounts(f"""
        mkdir {tmp_path}/home
        for folder in {tmp_path}/home {shlex.quote(str(support.ROOT))}; do mount -o bind,ro "$folder" "$folder"; done
        unset NEURODDX_CACHE NUMBA_CACHE_DIR MPLCONFIGDIR XDG_CACHE_HOME
        HOME={tmp_path}/home {shlex.join([*support.COMMAND, *options])}""")
    assert tsv(tmp_path / "out/features/volumes.tsv").equals(tsv(finished.out / "features/volumes.tsv").head(1))
