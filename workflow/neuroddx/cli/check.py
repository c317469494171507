"""`neuroddx check`."""

from pathlib import Path

from neuroddx.errors import InputError
lazy from neuroddx.pipeline.check import check_run
lazy from neuroddx.pipeline.snakefile import load_settings


def check(config: Path) -> None:
    """List every problem in the config, the subject table and the scans' headers."""
    plan, scan_problems = check_run(load_settings([config]))
    for remark in plan.remarks:
        print(remark)
    if scan_problems:
        raise InputError("\n".join(scan_problems))
    print(f"No problems in {len(plan.scans)} scans.")
