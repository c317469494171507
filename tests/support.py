"""Simulated inputs, and the command line as users call it."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import pandas as pd
import yaml

from neuroddx.atlases.common import template_brain, whole_head
from neuroddx.config.load import resolve
from neuroddx.config.settings import SimulationSettings
from neuroddx.core.bundle import ROOT  # noqa: F401
from neuroddx.evaluation.results import results_of, run_split
from neuroddx.evaluation.study import Study
from neuroddx.io.images import write_image
from neuroddx.io.tables import write_table
from neuroddx.pipeline.steps import SCAN_STEPS
from neuroddx.simulation.heads import build_anatomy, simulate_head
from neuroddx.simulation.people import simulated_people, subject_rows

COMMAND = [sys.executable, "-m", "neuroddx"]
# Sends any web request to a closed port on this machine.
OFFLINE = os.environ | dict.fromkeys(("http_proxy", "https_proxy"), "http://127.0.0.1:9") | {"no_proxy": ""}
SMALL = {"repeats": 1, "folds": 2, "rusboost_rounds": 30, "forest_trees": 30, "bootstrap": 40, "search_steps": 0}
CONFIG = {
    "subjects": "participants.tsv",
    "classes": {"control": "SMC"},
    "protocol": "quick",
    "atlas": {"library": "builtin"},
    "imaging": {"resolution_mm": 3},
    "evaluation": SMALL | {"classifiers": ["ensemble", "rusboost"], "feature_sets": ["all"], "selection": ["none"]},
}
STEPS = [step.name for step in SCAN_STEPS]
TABLES = ("features/features.tsv", "features/volumes.tsv", "evaluation/metrics.tsv", "predictions.tsv")


def neuroddx(*arguments, ok=True, before=(), **options):
    """Everything that the command printed."""
    command = [*before, *COMMAND, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=900, **options)
    assert (done.returncode == 0) == ok, done.stdout[-6000:]
    return done.stdout


def snakemake(*arguments, cwd):
    """Everything that plain Snakemake printed."""
    command = [sys.executable, "-m", "snakemake", "--cores", "2", *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-6000:]
    return done.stdout


def job_counts(printed):
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", printed, re.MULTILINE)}


def imaging(planned):
    """The scan steps among the planned jobs."""
    return {step: planned[step] for step in STEPS if step in planned}


def tsv(path):
    text = {"participant_id": str, "session": str}
    return pd.read_csv(path, sep="\t", dtype=text, keep_default_na=False, na_values=["n/a"])


@cache
def anatomy():
    return build_anatomy(*template_brain(), *whole_head("mni6"))


@cache
def head(resolution_mm=2.0, disease="SMC", lesion_ml=0.0):
    (person,) = simulated_people(SimulationSettings.model_validate({"people": {disease: 1}, "patients": [], "seed": 7}))
    return simulate_head(replace(person, lesion_ml=lesion_ml), anatomy(), resolution_mm)


@dataclass
class Project:
    folder: Path

    @classmethod
    def simulate(cls, folder):
        people = simulated_people(
            SimulationSettings.model_validate({"people": {"SMC": 4, "AD": 4}, "patients": ["AD"], "seed": 3})
        )
        for person in people:
            made = simulate_head(person, anatomy(), 3.0)
            write_image(folder / f"{person.name}_T1w.nii.gz", made.t1)
            write_image(folder / f"{person.name}_FLAIR.nii.gz", made.flair)
        write_table(folder / "participants.tsv", *subject_rows(people))
        (folder / "config.yaml").write_text(yaml.safe_dump(CONFIG))
        return cls(folder)

    @property
    def config(self):
        return self.folder / "config.yaml"

    @property
    def out(self):
        return self.folder / "results"

    def run(self, *flags, **options):
        return neuroddx("run", self.config, "--cores", 2, *flags, **options)

    def planned(self, *flags):
        """How many jobs of each rule the next run would have."""
        return job_counts(self.run("-n", *flags))

    def contents(self):
        """Each file's time and bytes, but for Snakemake's own notes."""
        paths = (path for path in self.folder.rglob("*") if path.is_file() and ".snakemake" not in path.parts)
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in paths}

    def set(self, section, **values):
        config = yaml.safe_load(self.config.read_text())
        (config[section] if section else config).update(values)
        self.config.write_text(yaml.safe_dump(config))

    @property
    def subjects(self):
        return pd.read_csv(self.folder / "participants.tsv", sep="\t", dtype=str, keep_default_na=False)

    @subjects.setter
    def subjects(self, table):
        table.to_csv(self.folder / "participants.tsv", sep="\t", index=False)

    def edit(self, row, **cells):
        table = self.subjects
        for column, value in cells.items():
            table.loc[row, column] = value
        self.subjects = table

    def tables(self):
        return {name: (self.out / name).read_bytes() for name in TABLES}


def settings(protocol="quick", label="diagnosis", **evaluation):
    return resolve([{"protocol": protocol, "label": label, "evaluation": evaluation}], Path())


def study_of(simulated, cohort=None, protocol="quick", **evaluation):
    evaluation = settings(protocol, **SMALL | {"feature_sets": ["all"]} | evaluation).evaluation
    return Study(cohort or simulated.cohort, evaluation, simulated.regions)


def cross_validate(study, grams):
    outcomes = {split: run_split(study, split, grams) for split in study.splits}
    return results_of(study, outcomes, pd.DataFrame({"row": range(len(study.cohort))}))
