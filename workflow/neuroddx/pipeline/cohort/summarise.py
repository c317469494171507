"""Write the evaluation tables."""

from pathlib import Path

import pandas as pd

from neuroddx.evaluation.results import Results, results_of
from neuroddx.io.files import atomic, load, save
from neuroddx.io.tables import write_frame
from neuroddx.pipeline import layout
from neuroddx.pipeline.cohort.context import Context


def write_evaluation(root: Path, results: Results) -> None:
    with atomic(root / "evaluation") as folder:
        for name, table in results.tables.items():
            write_frame(folder / f"{name}.tsv", table)


def run(root: Path) -> None:
    context, study = Context(root), load(root / layout.STUDY)
    identities = pd.DataFrame(map(context.identity, context.usable), columns=context.id_columns)
    results = results_of(
        study, {split: load(root / layout.split_file(split, "outcome")) for split in study.splits}, identities
    )
    write_evaluation(root, results)
    save(root / layout.SUMMARY, results)
