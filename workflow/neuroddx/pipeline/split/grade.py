"""Grade every region in each of a split's folds."""

from pathlib import Path

from neuroddx.evaluation.fold_features import grade
from neuroddx.io.files import load, save
from neuroddx.pipeline.cohort.gram import CohortGrams
from neuroddx.pipeline.layout import GRAMS, STUDY, split_file


def run(root: Path, split: str) -> None:
    folds = load(root / split_file(split, "regressed"))
    save(root / split_file(split, "graded"), grade(load(root / STUDY), CohortGrams(root / GRAMS).gram, folds))
