"""Grade every region in each of a split's folds."""

from functools import partial
from pathlib import Path

from neuroddx.io.files import load, save
from neuroddx.layout import GRAMS, STUDY, split_file
from neuroddx.learning.grading import grade
from neuroddx.steps.cohort.gram import stored_gram


def run(root: Path, split: str) -> None:
    prepared = load(root / split_file(split, "regressed"))
    save(root / split_file(split, "graded"), grade(load(root / STUDY), partial(stored_gram, root / GRAMS), prepared))
