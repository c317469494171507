"""Sparse selection in each of a split's folds."""

from pathlib import Path

from neuroddx.io.files import load, save
from neuroddx.layout import STUDY, split_file
from neuroddx.learning.study import select_features


def run(root: Path, split: str) -> None:
    save(
        root / split_file(split, "selected"),
        select_features(load(root / STUDY), split, load(root / split_file(split, "graded"))),
    )
