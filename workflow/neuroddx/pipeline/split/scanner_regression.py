"""Cut a split into its folds, and fit the scanner and head-size terms in each."""

from pathlib import Path

from neuroddx.evaluation.fold_features import regress_scanner
from neuroddx.evaluation.study import Study
from neuroddx.io.files import load_pickle, save_pickle
from neuroddx.pipeline.layout import STUDY, split_file


def run(root: Path, split: str) -> None:
    study: Study = load_pickle(root / STUDY)
    folds = study.with_inner(study.outer_fold(split), split)
    save_pickle(root / split_file(split, "regressed"), regress_scanner(study, folds))
