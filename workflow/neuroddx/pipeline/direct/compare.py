"""Compare classifiers on a table. Finished splits are kept, so that an interrupted run resumes."""

import math
from dataclasses import asdict
from functools import partial
from pathlib import Path

from neuroddx import __version__
from neuroddx.config.settings import Settings
from neuroddx.core.parallel import process_map, using_cores
from neuroddx.core.progress import say, tracked
from neuroddx.evaluation.experiments import expected_core_minutes
from neuroddx.evaluation.results import Results, results_of, run_split
from neuroddx.io.files import atomic, fingerprint, load_pickle, remove, save_pickle, sha256, write_json, write_text
from neuroddx.io.tables import read_table
from neuroddx.pipeline import layout
from neuroddx.pipeline.cohort.summarise import write_evaluation
from neuroddx.pipeline.direct.table_study import LEAK, Columns, TableStudy, table_study
from neuroddx.pipeline.output_folder import claim_folder
from neuroddx.pipeline.provenance import library_versions
from neuroddx.report.cohort.page import cohort_page, evaluation_figures
from neuroddx.report.figure import save_figures


def _announce(table: TableStudy) -> None:
    study, cohort = table.study, table.study.cohort
    for remark in table.remarks:
        say(remark)
    leaks = [name for name, reason in table.left_out if reason == LEAK]
    if leaks:
        say(f"Left out {len(leaks)} columns, because {LEAK}.")
    minutes = expected_core_minutes(study.settings, len(cohort), len(cohort.classes), len(cohort.features), 0)
    size = f"{len(cohort)} rows, {len(cohort.features)} features, {len(study.splits)} splits"
    say(f"{size}: about {math.ceil(minutes)} core-minutes.")


def _run_one_split(folder: Path, split: str) -> None:
    save_pickle(folder / f"{split}.pickle", run_split(load_pickle(folder / "study.pickle"), split))


def _cross_validate(table: TableStudy, folder: Path) -> Results:
    study = table.study
    save_pickle(folder / "study.pickle", study)
    waiting = [split for split in study.splits if not (folder / f"{split}.pickle").exists()]
    count_one = tracked(lambda _: None, len(waiting), "Splits")
    for finished in process_map(partial(_run_one_split, folder), waiting):
        count_one(finished)
    split_results = {split: load_pickle(folder / f"{split}.pickle") for split in study.splits}
    return results_of(study, split_results, table.identities)


def compare_table(path: Path, settings: Settings, columns: Columns, cores: int | None) -> Results:
    root = settings.output
    table = table_study(read_table(path), settings, columns)
    study = table.study
    _announce(table)
    provenance = {
        "label": settings.label,
        "protocol": settings.protocol,
        "evaluation": study.settings.model_dump(mode="json"),
        "columns": asdict(columns),
        "remarks": table.remarks,
        "table": {"file": path.name, "sha256": sha256([path])},
    }
    with using_cores(cores), claim_folder(root, "compare"):
        remove(root / layout.REPORT)
        results = _cross_validate(table, root / "work" / fingerprint([provenance, __version__]))
        write_evaluation(root, results)
        write_json(root / layout.SETTINGS, provenance)
        write_json(root / layout.VERSIONS, library_versions())
        with atomic(root / layout.FIGURES) as figure_folder:
            pictures = save_figures(evaluation_figures(study, results, study.cohort.values), figure_folder)
        page = cohort_page(study, results, settings, table.remarks, pictures, left_out=table.left_out)
        write_text(root / layout.REPORT, page)
        remove(root / "work")
    return results
