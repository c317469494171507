"""Train and test every classifier on one split."""

from pathlib import Path

from neuroddx.io.files import load, save
from neuroddx.layout import STUDY, split_file
from neuroddx.learning.evaluation import evaluate


def run(root: Path, split: str) -> None:
    prepared, selections = (load(root / split_file(split, stage)) for stage in ("graded", "selected"))
    save(root / split_file(split, "outcome"), evaluate(load(root / STUDY), split, prepared, selections))
