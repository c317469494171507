"""Keep a run from overwriting other people's files, another kind of run, or a run that is still going."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal

lazy from filelock import FileLock, Timeout

from neuroddx import __version__
from neuroddx.config.settings import Settings
from neuroddx.errors import InputError
from neuroddx.io.files import read_json, write_json
from neuroddx.pipeline import layout

DESCRIPTION = "dataset_description.json"
WE_WOULD_OVERWRITE = (
    "work",
    "qc",
    "features",
    "logs",
    "provenance",
    layout.SIMULATED,
    layout.OUTDATED,
    *layout.COHORT_RESULTS,
    DESCRIPTION,
)

type Task = Literal["run", "predict", "segment", "compare"]


def task_of(settings: Settings) -> Task:
    """Of a run through Snakemake."""
    return "predict" if settings.model else "run"


def _earlier_task(folder: Path) -> str | None:
    try:
        maker = read_json(folder / DESCRIPTION)["GeneratedBy"][0]
        return str(maker["Description"]) if maker["Name"] == "neuroddx" else None
    except OSError, ValueError, KeyError, IndexError:
        return None


def check_folder(folder: Path, task: Task) -> None:
    """Refuse a folder whose files the task would overwrite and did not make. Changes nothing."""
    earlier = _earlier_task(folder)
    if earlier == task:
        return
    if earlier is not None:
        raise InputError(f"{folder} holds the results of `neuroddx {earlier}`; give `{task}` a folder of its own")
    if (folder / layout.STAMPS).exists():  # a run of ours that ended before it could describe the folder
        return
    foreign = [name for name in WE_WOULD_OVERWRITE if (folder / name).exists()]
    foreign += [path.name for path in folder.glob("sub-*") if path.is_dir()]
    if foreign:
        raise InputError(
            f"{folder} already holds {foreign[0]}, which neuroddx did not write; choose another output folder"
        )


def describe_folder(folder: Path, task: Task) -> None:
    """Mark it as ours, and as a BIDS derivative."""
    maker = {"Name": "neuroddx", "Version": __version__, "Description": task}
    description = {"Name": "neuroddx", "BIDSVersion": "1.10.0", "DatasetType": "derivative", "GeneratedBy": [maker]}
    write_json(folder / DESCRIPTION, description)


@contextmanager
def claim_folder(folder: Path, task: Task) -> Iterator[None]:
    """Check, lock and describe the folder. The lock ends with the process, however that ends."""
    check_folder(folder, task)
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(folder / ".lock", timeout=0))
        except Timeout:
            raise InputError(f"another run is using {folder}") from None
        except OSError as error:
            raise InputError(f"cannot write to {folder}: {error.strerror}") from None
        describe_folder(folder, task)
        yield
