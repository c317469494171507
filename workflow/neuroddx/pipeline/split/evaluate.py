"""Train and test every classifier on one split."""

from pathlib import Path

from neuroddx.evaluation.evaluate import evaluate
from neuroddx.io.files import load, save
from neuroddx.pipeline.layout import STUDY, split_file


def run(root: Path, split: str) -> None:
    folds = load(root / split_file(split, "graded"))
    selections = load(root / split_file(split, "selected"))
    save(root / split_file(split, "outcome"), evaluate(load(root / STUDY), split, folds, selections))
