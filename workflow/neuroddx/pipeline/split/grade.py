"""Grade every region in each of a split's folds."""

from pathlib import Path

from neuroddx.evaluation.fold_features import grade
from neuroddx.io.files import load_pickle, save_pickle
from neuroddx.pipeline.cohort.gram import CohortGrams
from neuroddx.pipeline.layout import GRAMS, STUDY, split_file


def run(root: Path, split: str) -> None:
    folds = load_pickle(root / split_file(split, "regressed"))
    graded = grade(load_pickle(root / STUDY), CohortGrams(root / GRAMS).gram, folds)
    save_pickle(root / split_file(split, "graded"), graded)
