"""Make the stamp of one part of the plan; `pipeline.snakefile` says what stamps are for."""

from pathlib import Path

from neuroddx.pipeline.output_folder import Task, describe_folder


def renew_stamp(stamp: Path) -> None:
    """The part's earlier stamps go, so that going back to an earlier plan counts as a change too."""
    part = stamp.name.partition(".")[0]
    stamp.parent.mkdir(parents=True, exist_ok=True)
    for earlier in stamp.parent.glob(f"{part}.*.stamp"):
        earlier.unlink()
    stamp.touch()


def run(root: Path, task: Task, stamp: str) -> None:
    describe_folder(root, task)  # this is the first job of a run, when another workflow imports this one
    renew_stamp(Path(stamp))
