"""Sparse selection in each of a split's folds."""

from pathlib import Path

from neuroddx.evaluation.fold_features import select_features
from neuroddx.io.files import load_pickle, save_pickle
from neuroddx.pipeline.layout import STUDY, split_file


def run(root: Path, split: str) -> None:
    folds = load_pickle(root / split_file(split, "graded"))
    save_pickle(root / split_file(split, "selected"), select_features(load_pickle(root / STUDY), split, folds))
