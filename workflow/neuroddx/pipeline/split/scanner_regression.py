"""Cut a split into its folds, and fit the scanner and head-size terms in each."""

from pathlib import Path

from neuroddx.evaluation.fold_features import regress_scanner
from neuroddx.evaluation.study import Study
from neuroddx.io.files import load, save
from neuroddx.pipeline.layout import STUDY, split_file


def run(root: Path, split: str) -> None:
    study: Study = load(root / STUDY)
    folds = study.with_inner(study.outer_fold(split), split)
    save(root / split_file(split, "regressed"), regress_scanner(study, folds))
