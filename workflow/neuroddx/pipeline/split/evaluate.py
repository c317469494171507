"""Train and test every classifier on one split."""

from pathlib import Path

from neuroddx.evaluation.evaluate import evaluate
from neuroddx.io.files import load_pickle, save_pickle
from neuroddx.pipeline.layout import STUDY, split_file


def run(root: Path, split: str) -> None:
    folds = load_pickle(root / split_file(split, "graded"))
    selections = load_pickle(root / split_file(split, "selected"))
    save_pickle(root / split_file(split, "outcome"), evaluate(load_pickle(root / STUDY), split, folds, selections))
