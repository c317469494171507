"""Write down the settings and the subject table, for the cohort's rules and for the record."""

from pathlib import Path

from neuroddx.config.settings import Settings
from neuroddx.errors import InputError
from neuroddx.pipeline.plan import make_plan
from neuroddx.pipeline.provenance import cohort_fingerprint, write_provenance


def run(root: Path, settings_json: str, planned_fingerprint: str) -> None:
    plan = make_plan(Settings.model_validate_json(settings_json))
    if cohort_fingerprint(plan) != planned_fingerprint:
        raise InputError("the subject table or the model changed while the run was starting; run it again")
    write_provenance(root, plan)
