"""Write the evaluation tables, from the results of all splits."""

from pathlib import Path

import pandas as pd

from neuroddx.evaluation.results import Results, results_of
from neuroddx.evaluation.study import Study
from neuroddx.io.files import atomic, load_pickle, save_pickle
from neuroddx.io.tables import write_frame
from neuroddx.pipeline import layout
from neuroddx.pipeline.cohort.study_folder import StudyFolder


def write_evaluation(root: Path, results: Results) -> None:
    with atomic(root / layout.EVALUATION) as folder:
        for name, table in results.tables.items():
            write_frame(folder / f"{name}.tsv", table)


def run(root: Path) -> None:
    folder = StudyFolder(root)
    study: Study = load_pickle(root / layout.STUDY)
    identities = pd.DataFrame([folder.id_cells(scan) for scan in folder.usable], columns=folder.id_columns)
    split_results = {split: load_pickle(root / layout.split_file(split, "outcome")) for split in study.splits}
    results = results_of(study, split_results, identities)
    write_evaluation(root, results)
    save_pickle(root / layout.SUMMARY, results)
