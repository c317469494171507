"""A step that raises, crashes, is killed or hangs still ends in a record."""

import subprocess
import sys

import pytest

from neuroddx.io.records import ScanRecord, read_record, write_record
from neuroddx.pipeline.layout import ScanFiles
from neuroddx.pipeline.steps import STEP_BY_NAME

SCRIPT = """
import os, signal, sys, time, types
from pathlib import Path
from neuroddx.pipeline.runner.supervisor import supervise
sys.modules["neuroddx.pipeline.scan.bias_correct"] = types.SimpleNamespace(run=lambda *_: exec(sys.argv[1]))
sys.exit(supervise(Path(), "bias_correct", Path("log"), "0.02", sys.argv[2], '{"version": 1}', *sys.argv[3:]))
"""


def supervised(folder, fault, tries_left):
    files = ScanFiles(folder, "sub-1")
    write_record(files.record(STEP_BY_NAME["conform"]), ScanRecord())
    path = files.record(STEP_BY_NAME["bias_correct"])
    status = subprocess.run([sys.executable, "-c", SCRIPT, fault, str(tries_left), path, files["t1"]], cwd=folder)
    return status.returncode, read_record(path) if path.exists() else None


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
def test_a_temporary_failure_is_retried_and_then_recorded_as_temporary(tmp_path, fault, cause):
    assert supervised(tmp_path, fault, 1) == (1, None)
    status, record = supervised(tmp_path, fault, 0)
    assert status == 0 and record.status == "interrupted" and cause in record.reason


def test_an_exception_fails_the_scan_at_once(tmp_path):
    status, record = supervised(tmp_path, "1 / 0", 1)
    assert status == 0 and record.status == "failed" and "ZeroDivisionError" in record.reason
    assert "Traceback" in (tmp_path / "log").read_text()


def test_a_declared_output_that_was_not_made_is_an_empty_file_that_no_record_lists(tmp_path):
    _, record = supervised(tmp_path, "None", 1)
    assert record.status == "ok" and not record.has_file("t1")
    assert ScanFiles(tmp_path, "sub-1")["t1"].stat().st_size == 0
