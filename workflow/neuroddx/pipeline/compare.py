"""Compare classifiers on a table. Finished splits are kept, so that an interrupted run resumes."""

import math
from functools import partial
from pathlib import Path

from neuroddx import __version__
from neuroddx.config.load import Config
from neuroddx.core.parallel import process_map, using
from neuroddx.core.progress import say, tracked
from neuroddx.evaluation.experiments import expected_core_minutes
from neuroddx.evaluation.results import Results, results_of, run_split
from neuroddx.evaluation.study import Study
from neuroddx.io.files import atomic, fingerprint, load, remove, save, sha256, write_json, write_text
from neuroddx.io.tables import read_table
from neuroddx.pipeline.cohort.summarise import write_evaluation
from neuroddx.pipeline.output import claim, release, versions
from neuroddx.pipeline.table_study import LEAK, Columns, table_study
from neuroddx.report.cohort.page import cohort_page, evaluation_figures
from neuroddx.report.figure import save_figures


def _split(folder: Path, split: str) -> None:
    save(folder / f"{split}.pickle", run_split(load(folder / "study.pickle"), split))


def _run_splits(study: Study, folder: Path) -> None:
    save(folder / "study.pickle", study)
    waiting = [split for split in study.splits if not (folder / f"{split}.pickle").exists()]
    count = tracked(lambda _: None, len(waiting), "Splits")
    for done in process_map(partial(_split, folder), waiting):
        count(done)


def compare(path: Path, config: Config, columns: Columns, cores: int | None) -> Results:
    with using(cores):
        return _compare(path, config, columns)


def _compare(path: Path, config: Config, columns: Columns) -> Results:
    found, root = table_study(read_table(path), config, columns), Path(config["output"])
    study, cohort = found.study, found.study.cohort
    leaks = [name for name, why in found.left_out if why == LEAK]
    for remark in found.remarks + [f"Left out {len(leaks)} columns, because {LEAK}."] * bool(leaks):
        say(remark)
    minutes = expected_core_minutes(study.settings, len(cohort), len(cohort.classes), len(cohort.features), 0)
    size = f"{len(cohort)} rows, {len(cohort.features)} features, {len(study.splits)} splits"
    say(f"{size}: about {math.ceil(minutes)} core-minutes.")
    claim(root, "compare")
    try:
        settings = {key: config[key] for key in ("label", "protocol")} | {
            "evaluation": study.settings,
            "columns": vars(columns),
            "remarks": found.remarks,
        }
        settings["table"] = {"file": path.name, "sha256": sha256([path])}
        folder = root / "work" / fingerprint([settings, __version__])
        remove(root / "report.html")
        _run_splits(study, folder)
        results = results_of(
            study, {split: load(folder / f"{split}.pickle") for split in study.splits}, found.identities
        )
        write_evaluation(root, results)
        write_json(root / "provenance" / "settings.json", settings)
        write_json(root / "provenance" / "versions.json", versions())
        with atomic(root / "figures") as figures:
            pictures = save_figures(evaluation_figures(study, results, cohort.values), figures)
        write_text(root / "report.html", cohort_page(study, results, settings, pictures, left_out=found.left_out))
        remove(root / "work")
        return results
    finally:
        release(root)
