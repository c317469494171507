"""A whole cross-validation: run its splits, and keep what tables, models and reports need of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from neuroddx.geometry import Array
from neuroddx.learning.cohort import Grams
from neuroddx.learning.demographics import demographic_tests, demographics, people
from neuroddx.learning.evaluation import Outcome, evaluate
from neuroddx.learning.experiments import Experiment
from neuroddx.learning.folds import Fold
from neuroddx.learning.grading import grade
from neuroddx.learning.study import Study, regress, select_features
from neuroddx.learning.summary import Summary


@dataclass(frozen=True)
class Track:
    """How a model did in cross-validation, by the inputs withheld from it. `said` covers `rows`."""

    thresholds: dict[str, Array]
    accuracy: dict[str, float]
    rows: Array
    said: Array


@dataclass(frozen=True)
class Results:
    tables: dict[str, pd.DataFrame]
    headline: Experiment
    tracks: dict[Experiment, Track]


def run_split(study: Study, split: str, grams: Grams | None = None, outer: Fold | None = None) -> Outcome | None:
    """In one call, the four steps that the workflow runs as rules."""
    prepared = regress(study, study.with_inner(outer or study.outer_fold(split), split))
    prepared = grade(study, grams, prepared) if grams else prepared
    return evaluate(study, split, prepared, select_features(study, split, prepared))


def results_of(study: Study, outcomes: Mapping[str, Outcome | None], identities: pd.DataFrame) -> Results:
    summary, persons = (
        Summary(study, {split: outcome for split, outcome in outcomes.items() if outcome}),
        people(study.cohort),
    )
    tables = summary.tables(identities) | {
        "demographics": demographics(persons),
        "demographic_tests": demographic_tests(persons),
    }
    tracks = {}
    for model in study.models:
        variants = [e for e in summary.said if e._replace(without="") == model]
        accuracy = {e.without: float(summary.scores[e]["balanced_accuracy"][:, 0].mean()) for e in variants}
        if "scanners" in tables and model == summary.headline:
            accuracy["scanner"] = float(tables["scanners"]["balanced_accuracy"].iloc[-1])
        tracks[model] = Track(
            {e.without: summary.thresholds(e) for e in variants}, accuracy, summary.rows, summary.said[model][0]
        )
    return Results({name: table for name, table in tables.items() if len(table)}, summary.headline, tracks)
