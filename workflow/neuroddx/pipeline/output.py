"""Claim an output folder, and write down what is being run there."""

import platform
from importlib import metadata
from pathlib import Path
from typing import Any

lazy from filelock import FileLock, Timeout

from neuroddx import __version__
from neuroddx.errors import InputError
from neuroddx.io.files import fingerprint, read_json, write_json
from neuroddx.pipeline import layout
from neuroddx.pipeline.plan import Plan

_OURS = ("work", "qc", "features", "logs", "provenance", "simulated", layout.OUTDATED, *layout.COHORT_RESULTS)
_PACKAGES = (
    "numpy",
    "scipy",
    "numba",
    "nibabel",
    "SimpleITK",
    "scikit-learn",
    "lightgbm",
    "optuna",
    "snakemake",
)
_held: dict[Path, Any] = {}


def _task_of(folder: Path) -> str | None:
    try:
        maker = read_json(folder / "dataset_description.json")["GeneratedBy"][0]
        return str(maker["Description"]) if maker["Name"] == "neuroddx" else None
    except OSError, ValueError, KeyError, IndexError:
        return None


def claim(folder: Path, task: str) -> None:
    """Lock the folder until this process ends. Refuses one whose files we would overwrite and did not make."""

    earlier = _task_of(folder)
    if earlier not in (None, task):
        raise InputError(f"{folder} holds the results of `neuroddx {earlier}`; give `{task}` a folder of its own")
    theirs = [name for name in (*_OURS, "dataset_description.json") if (folder / name).exists()] + [
        p.name for p in folder.glob("sub-*") if p.is_dir()
    ]
    if earlier is None and theirs:
        raise InputError(
            f"{folder} already holds {theirs[0]}, which neuroddx did not write; choose another output folder"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if folder not in _held:
            _held[folder] = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"another run is using {folder}") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    maker = {"Name": "neuroddx", "Version": __version__, "Description": task}
    write_json(
        folder / "dataset_description.json",
        {"Name": "neuroddx", "BIDSVersion": "1.10.0", "DatasetType": "derivative", "GeneratedBy": [maker]},
    )


def release(folder: Path) -> None:
    _held.pop(folder).lock.release()


def versions() -> dict[str, str]:
    return {"neuroddx": __version__, "python": platform.python_version()} | {
        name: metadata.version(name) for name in _PACKAGES
    }


def plan_files(plan: Plan) -> dict[str, Any]:
    """Their places and contents. Each cohort step reads only those that it depends on."""
    config = plan.config
    settings = {key: value for key, value in config.items() if key not in ("subjects", "bids", "output")}
    settings |= {"atlases": plan.atlases.as_dict(), "remarks": plan.remarks} | (
        {"model_id": plan.model["id"]} if plan.model else {}
    )
    local = ("t1", "flair", "brain_mask", "line")
    files = {
        layout.SETTINGS: settings,
        layout.SUBJECTS: [{key: value for key, value in row.items() if key not in local} for row in plan.rows],
        layout.SCANS: list(plan.jobs),
    }
    if "simulate" in config:
        files[layout.SIMULATION] = config["simulate"] | {"resolution_mm": config["imaging"]["resolution_mm"]}
    return files


def write_plan(plan: Plan, dry: bool = False) -> None:
    """Files are rewritten only when they change, and never by a dry run: they describe the results beside them."""
    for name, content in (plan_files(plan) | {"provenance/versions.json": versions()}).items():
        if not (dry and (plan.output / name).exists()):
            write_json(plan.output / name, content)


def stamp(plan: Plan, *names: str) -> str:
    """Changes with the plan files of these names, so that a dry run sees the change too."""
    files = plan_files(plan)
    return fingerprint([files[name] for name in names])
