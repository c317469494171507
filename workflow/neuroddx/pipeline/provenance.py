"""The files that say what a run was: its settings, its rows and the libraries' versions."""

import platform
from importlib import metadata
from pathlib import Path

from neuroddx import __version__
from neuroddx.atlases.choice import AtlasChoice
from neuroddx.config.rows import SubjectRow
from neuroddx.config.settings import Settings
from neuroddx.io.files import fingerprint, read_json, write_json
from neuroddx.pipeline import layout
from neuroddx.pipeline.plan import Plan
lazy from neuroddx.model.storage.manifest import read_model_json

LIBRARIES = ("numpy", "scipy", "numba", "nibabel", "SimpleITK", "scikit-learn", "lightgbm", "optuna", "snakemake")
LOCAL_PATHS = {"subjects", "bids", "output"}  # left out, so that a study can move


class RunSettings(Settings):
    """The settings as a run used them."""

    atlases: AtlasChoice
    remarks: list[str]
    model_id: str | None = None


def library_versions() -> dict[str, str]:
    versions = {"neuroddx": __version__, "python": platform.python_version()}
    for name in LIBRARIES:
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:  # the rules' conda environment has no Snakemake
            continue
    return versions


def _contents(plan: Plan) -> dict[str, object]:
    model_id = read_model_json(plan.settings.model)[0].id if plan.settings.model else None
    settings = RunSettings(**dict(plan.settings), atlases=plan.atlases, remarks=plan.remarks, model_id=model_id)
    return {
        layout.SETTINGS: settings.model_dump(mode="json", exclude=LOCAL_PATHS, exclude_none=True),
        layout.SUBJECTS: [row.model_dump(exclude_defaults=True) for row in plan.rows],
    }


def cohort_fingerprint(plan: Plan) -> str:
    """Changes with anything but the scans that the cohort's results depend on, the release included."""
    return fingerprint([__version__, _contents(plan)])


def write_provenance(root: Path, plan: Plan) -> None:
    for name, content in _contents(plan).items():
        write_json(root / name, content)
    write_json(root / layout.VERSIONS, library_versions())


def read_settings(root: Path) -> RunSettings:
    return RunSettings.model_validate(read_json(root / layout.SETTINGS))


def read_rows(root: Path) -> list[SubjectRow]:
    return [SubjectRow.model_validate(row) for row in read_json(root / layout.SUBJECTS)]
