import subprocess
import sys

import support


def test_help_imports_no_numeric_library():
    said = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "neuroddx", "--help"], capture_output=True, text=True
    )
    assert "segment" in said.stdout and "typer" in said.stderr and "numpy" not in said.stderr


def test_check_lists_every_problem_by_row_and_column(unrun):
    unrun.edit(0, age="old")
    unrun.edit(1, sex="2")
    unrun.edit(2, t1="gone.nii")
    said = support.neuroddx("check", unrun.config, ok=False).splitlines()
    assert len(said) == 3
    for place in ("row 2, column age", "row 3, column sex", "row 4 (sim003), column t1"):
        assert any(place in line for line in said)
    assert "row 2, column age" in unrun.run(ok=False) and not unrun.out.exists()


def test_init_never_overwrites(unrun):
    before = unrun.config.read_text()
    said = support.neuroddx("init", unrun.folder, "--subjects", unrun.folder / "participants.tsv", ok=False)
    assert "already exists" in said and unrun.config.read_text() == before


def test_a_table_over_the_limit_is_refused_under_a_memory_cap(tmp_path):
    (tmp_path / "wide.csv").write_text(("1," * 60_000 + "1\n") * 300)
    options = "--label", "x", "--out", tmp_path / "out", "--cores", 1
    said = support.neuroddx("compare", tmp_path / "wide.csv", *options, ok=False, before=["prlimit", f"--data={2**30}"])
    assert "over the limits" in said
