"""What a run will do, worked out from its settings and subject table before any scan is opened."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from neuroddx import __version__
from neuroddx.atlases.choice import COMMON_KEY, AtlasChoice, choose_atlases
from neuroddx.config.bids import bids_table
from neuroddx.config.load import SOURCES, Config, merged
from neuroddx.config.settings import BUILTIN_LIBRARY
from neuroddx.config.subjects import Row, read_subjects, scanner_of, settle_classes
from neuroddx.errors import InputError
from neuroddx.evaluation.experiments import expected_core_minutes, split_names
from neuroddx.io.files import files_of, fingerprint
from neuroddx.io.tables import Table, as_cell, read_table
from neuroddx.model.card import read_card
from neuroddx.pipeline.layout import SCAN_STEPS, ScanFiles
from neuroddx.pipeline.records import broken_step, first_record, latest_record
from neuroddx.simulation.people import simulated_people, subject_rows

# Raise a step's number when its results change; that step and the later ones then rerun.
STEP_VERSIONS = {
    "conform": 1, "bias_correct": 1, "skull_strip": 1, "register": 1,
    "normalise": 1, "fuse_labels": 1, "parcellate_wm": 1, "measure": 1,
}  # fmt: skip


@dataclass
class Plan:
    config: Config
    rows: list[Row]
    atlases: AtlasChoice
    remarks: list[str]
    model: dict[str, Any] | None = None
    version: str = __version__

    @property
    def output(self) -> Path:
        return Path(self.config["output"])

    @cached_property
    def jobs(self) -> dict[str, Row]:
        return {row["key"]: row for row in self.rows if not row.get("exclude")}

    @property
    def splits(self) -> list[str]:
        evaluation = self.config["evaluation"]
        scanners = {scanner_of(row, evaluation["scanner_regression"]) for row in self.jobs.values() if row["label"]}
        return split_names(evaluation, len(scanners - {""}))

    @property
    def targets(self) -> list[str]:
        return ["qc/subjects.tsv", "features/volumes.tsv", "predictions.tsv", *([] if self.model else ["report.html"])]

    @property
    def simulated(self) -> list[str]:
        return ["simulated/truth.tsv"] * ("simulate" in self.config)

    @property
    def cache_keys(self) -> dict[str, str]:
        return {"template": COMMON_KEY, "library": self.atlases.maps_key}

    def marker(self, part: str) -> str:
        """Stands for something in the cache, which Snakemake must not own since other runs share it."""
        return f"provenance/ready/{self.cache_keys.get(part) or '-'.join(['packs', *self.atlases.packs])}"

    def _input(self, row: Row, column: str) -> dict[str, Any] | None:
        """A file's place from the output folder, and a stamp that changes when it does."""
        if column not in row:
            return None
        stamp: Any = self.config.get("simulate")
        try:
            stamp = stamp or [
                (s.st_size, s.st_mtime_ns, s.st_mode & 0o444) for s in map(os.stat, files_of(Path(row[column])))
            ]
        except OSError:
            stamp = None
        return {
            "path": os.path.relpath(os.path.realpath(Path(row[column]).parent), self.output)
            + os.sep
            + Path(row[column]).name,
            "stamp": fingerprint(stamp),
        }

    def job(self, step: str, scan: str) -> str:
        row, imaging = self.jobs[scan], self.config["imaging"]
        needs: dict[str, Any] = {"version": STEP_VERSIONS[step]}
        if step == "conform":
            needs |= {column: self._input(row, column) for column in ("t1", "flair")}
            needs |= {"resolution_mm": imaging["resolution_mm"], "orientation": imaging.get("orientation")}
        elif step == "skull_strip":
            needs |= {"brain_mask": self._input(row, "brain_mask"), "stripper": imaging["stripper"]}
        elif step == "fuse_labels":
            needs["library"] = self._keys[0]
        elif step in ("parcellate_wm", "measure"):
            needs["maps"] = self._keys[1]
        return json.dumps(needs)

    @cached_property
    def due(self) -> dict[str, tuple[str | None, str | None]]:
        """For each scan with work left: its first step that is new or has changed, and its first that is broken."""
        found = {}
        for key in self.jobs:
            files = ScanFiles(self.output, key)
            record = latest_record(files) or first_record()
            changed = (step for step in SCAN_STEPS if record["jobs"].get(step) != json.loads(self.job(step, key)))
            found[key] = next(changed, None), broken_step(files, record)
        return {key: steps for key, steps in found.items() if any(steps)}

    def will_run(self, step: str, scan: str) -> bool:
        order = list(SCAN_STEPS)
        return any(first and order.index(first) <= order.index(step) for first in self.due.get(scan, ()))

    @cached_property
    def _keys(self) -> tuple[str, str]:
        return self.atlases.library_key, self.atlases.maps_key

    @property
    def step_minutes(self) -> int:
        """The scheduler's limit stays above our own, so that a time-out is recorded."""
        return int(self.config["imaging"]["timeout_minutes"]) + 2

    @property
    def library_threads(self) -> int:
        return 1 if self.atlases.library == BUILTIN_LIBRARY else 4

    @property
    def library_mb(self) -> int:
        return 2000 + 1500 * self.library_threads

    @property
    def cohort_mb(self) -> int:
        return 2500 + 2 * len(self.jobs)

    @cached_property
    def cross_validation_minutes(self) -> float:
        labels = [row["label"] for row in self.jobs.values() if row["label"]]
        evaluation = self.config["evaluation"]
        columns = 64 if evaluation["feature_sets"][0] == "lampe" else 955
        return expected_core_minutes(evaluation, len(labels), len(set(labels)), columns, 268)

    @property
    def cohort_minutes(self) -> int:
        evaluation = self.config["evaluation"]
        return int(
            30 + len(self.jobs) / 50 + 5 * self.cross_validation_minutes / (evaluation["repeats"] * evaluation["folds"])
        )


def _table(config: Config) -> tuple[Table, Path, list[str]]:
    if "subjects" in config:
        return read_table(Path(config["subjects"])), Path(config["subjects"]).parent, []
    if "bids" in config:
        if config["output"] == config["bids"]:
            raise InputError("config: the output cannot be the BIDS folder itself; use a folder under its derivatives/")
        table, problems = bids_table(Path(config["bids"]))
        return table, Path(config["bids"]), problems
    if "simulate" not in config:
        raise InputError(f"config: set {' or '.join(SOURCES[:2])}")
    columns, rows = subject_rows(simulated_people(config["simulate"]))
    cells = [[as_cell(value) for value in row] for row in rows]
    return (
        Table("participants.tsv", columns, cells, list(range(2, len(rows) + 2)), "\t"),
        Path(config["output"], "simulated"),
        [],
    )


def with_model_settings(given: Config) -> Config:
    """Settings for prediction: the model's own, which the user may not contradict."""
    if not isinstance(given.get("model"), str):
        return given
    needs = read_card(Path(given["model"]))["needs"]
    for section, key in ((part, key) for part in ("imaging", "atlas") for key in needs[part]):
        if key != "library" and given.get(section, {}).get(key, needs[section][key]) != needs[section][key]:
            raise InputError(f"the model needs {section}.{key} to be {needs[section][key]}")
    if needs["atlas"]["library"] is None and "library" not in given.get("atlas", {}):
        raise InputError("the model was trained with a library of its own; give that folder with --library")
    return merged(needs, given)


def survey(config: Config) -> tuple[Plan, list[str]]:
    """The plan as far as it can be made, and every problem that stops it."""
    table, folder, problems = _table(config)
    rows, found, remarks = read_subjects(table, folder, config)
    problems += found
    plan = Plan(
        config, rows, choose_atlases(config), remarks, read_card(Path(config["model"])) if "model" in config else None
    )
    if plan.model and plan.model["library_hash"] != plan.atlases.hash:
        problems.append(
            f"the model was trained with library {plan.model['library_hash']}, "
            f"but {plan.atlases.library} is {plan.atlases.hash}"
        )
    if plan.model and Path(config["model"]).is_relative_to(plan.output):
        problems.append("the output folder holds the model; predict into another one")
    if not plan.model and table.find(config["label"]) is not None:
        used = [row for row in rows if not row.get("exclude")]
        found, notes = settle_classes(config, [row["label"] for row in used], [row["participant_id"] for row in used])
        problems += found
        plan.remarks += notes
    return plan, problems


def make_plan(config: Config) -> Plan:
    plan, problems = survey(config)
    if problems:
        raise InputError("\n".join(problems))
    return plan
