"""Cut a split into its folds, and fit the scanner and head-size terms in each."""

from pathlib import Path

from neuroddx.io.files import load, save
from neuroddx.layout import STUDY, split_file
from neuroddx.learning.study import regress


def run(root: Path, split: str) -> None:
    study = load(root / STUDY)
    save(root / split_file(split, "regressed"), regress(study, study.with_inner(study.outer_fold(split), split)))
