"""The files that say what neuroddx needs agree with each other, and with what the tests run on."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml

from support import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PYTHON = (ROOT / ".python-version").read_text().strip()
RULES_ENVIRONMENT = yaml.safe_load((ROOT / "envs/neuroddx.yaml").read_text())["dependencies"]


def test_every_file_names_one_python():
    assert re.fullmatch(r"3\.\d+", PYTHON)
    assert PYPROJECT["project"]["requires-python"] == f">={PYTHON}"
    assert PYPROJECT["tool"]["mypy"]["python_version"] == PYTHON
    assert PYPROJECT["tool"]["ruff"]["target-version"] == f"py{PYTHON.replace('.', '')}"
    assert f"python={PYTHON}" in RULES_ENVIRONMENT
    assert f"Python {PYTHON}" in (ROOT / "README.md").read_text()


def test_each_lower_bound_is_the_locked_version():
    locked = (ROOT / "requirements.lock").read_text().lower().split()
    project = PYPROJECT["project"]
    for requirement in [*project["dependencies"], *(*extra for extra in project["optional-dependencies"].values())]:
        assert requirement.lower().partition(",")[0].replace(">=", "==") in locked


def test_the_rules_environment_has_the_products_libraries():
    outside_rules = ("snakemake", "typer")
    wanted = [one for one in PYPROJECT["project"]["dependencies"] if not one.startswith(outside_rules)]
    assert RULES_ENVIRONMENT[-1]["pip"] == wanted


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_refuses_an_older_python_before_it_installs_anything(tmp_path):
    for name in ("Makefile", "pyproject.toml", "requirements.lock"):
        shutil.copy(ROOT / name, tmp_path)
    newer = f"3.{sys.version_info.minor + 1}"
    (tmp_path / ".python-version").write_text(newer)
    done = subprocess.run(["make", "demo", f"PYTHON={sys.executable}"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and not (tmp_path / ".venv").exists()
    assert f"needs Python {newer}" in done.stderr and f"uv python install {newer}" in done.stderr


def test_a_deprecated_call_in_our_code_stops_a_process_that_a_test_started():
    script = "import datetime, sys; exec('datetime.datetime.utcnow()', {'__name__': sys.argv[1], 'datetime': datetime})"
    statuses = [
        subprocess.run([sys.executable, "-c", script, module], env=os.environ, capture_output=True).returncode
        for module in ("neuroddx.api", "another_library")
    ]
    assert statuses == [1, 0]
