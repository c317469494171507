"""A step that raises, crashes, is killed or hangs still ends in a record."""

import json
import subprocess
import sys

import pytest

from neuroddx.io.files import read_json, write_json
from neuroddx.pipeline.layout import SETTINGS, ScanFiles

SCRIPT = """
import os, signal, sys, time, types
from pathlib import Path
from neuroddx.pipeline.runner.supervisor import supervise
sys.modules["neuroddx.pipeline.scan.conform"] = types.SimpleNamespace(run=lambda *_: exec(sys.argv[1]))
sys.exit(supervise("conform", Path("log"), "sub-1", sys.argv[2], sys.argv[3]))
"""


def supervised(folder, fault, tries_left):
    write_json(folder / SETTINGS, {"imaging": {"timeout_minutes": 0.02}})
    status = subprocess.run([sys.executable, "-c", SCRIPT, fault, json.dumps({}), str(tries_left)], cwd=folder)
    path = ScanFiles(folder, "sub-1").record("conform")
    return status.returncode, read_json(path) if path.exists() else None


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("os.kill(os.getpid(), signal.SIGKILL)", "lack of memory"),
        ("os.kill(os.getpid(), signal.SIGSEGV)", "crashed with signal 11"),
        ("time.sleep(60)", "took over"),
        ("raise MemoryError", "MemoryError"),
        ("raise OSError(28, 'No space left on device')", "No space left"),
    ],
)
def test_a_passing_fault_is_retried_and_then_recorded_as_passing(tmp_path, fault, cause):
    assert supervised(tmp_path, fault, 1) == (1, None)
    status, record = supervised(tmp_path, fault, 0)
    assert status == 0 and record["status"] == "interrupted" and cause in record["reason"]


def test_an_exception_fails_the_scan_at_once(tmp_path):
    status, record = supervised(tmp_path, "1 / 0", 1)
    assert status == 0 and record["status"] == "failed" and "ZeroDivisionError" in record["reason"]
    assert "Traceback" in (tmp_path / "log").read_text()
