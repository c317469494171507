"""A whole cross-validation: run its splits, and keep what tables, models and reports need of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from neuroddx.core.folds import Fold
from neuroddx.core.geometry import Array
from neuroddx.evaluation.demographics import demographic_tests, demographics, people
from neuroddx.evaluation.evaluate import SplitResult, evaluate
from neuroddx.evaluation.experiments import Experiment
from neuroddx.evaluation.fold_features import grade, regress_scanner, select_features
from neuroddx.evaluation.study import Study
from neuroddx.evaluation.summary import Summary
from neuroddx.features.cohort import Grams


@dataclass(frozen=True)
class OutOfFold:
    """How a model that will be saved did in cross-validation.

    Both mappings are keyed by the inputs withheld from the test rows: "", "csf", "flair" or "csf+flair".
    """

    rows: Array  # of the cohort, that were tested
    probabilities: dict[str, Array]  # shaped (repeats, rows, classes)
    balanced_accuracy: dict[str, float]  # also has "scanner", for scanners left out of training


@dataclass(frozen=True)
class Results:
    tables: dict[str, pd.DataFrame]
    headline: Experiment
    out_of_fold: dict[Experiment, OutOfFold]


def run_split(study: Study, split: str, grams: Grams | None = None, outer: Fold | None = None) -> SplitResult | None:
    """In one call, the four steps that the workflow runs as rules."""
    prepared = regress_scanner(study, study.with_inner(outer or study.outer_fold(split), split))
    prepared = grade(study, grams, prepared) if grams else prepared
    return evaluate(study, split, prepared, select_features(study, split, prepared))


def results_of(study: Study, outcomes: Mapping[str, SplitResult | None], identities: pd.DataFrame) -> Results:
    summary, persons = (
        Summary(study, {split: outcome for split, outcome in outcomes.items() if outcome}),
        people(study.cohort),
    )
    tables = summary.tables(identities) | {
        "demographics": demographics(persons),
        "demographic_tests": demographic_tests(persons),
    }
    out_of_fold = {}
    for model in study.models:
        variants = [e for e in summary.said if e._replace(without="") == model]
        accuracy = {e.without: float(summary.scores[e]["balanced_accuracy"][:, 0].mean()) for e in variants}
        if "scanners" in tables and model == summary.headline:
            accuracy["scanner"] = float(tables["scanners"]["balanced_accuracy"].iloc[-1])
        out_of_fold[model] = OutOfFold(summary.rows, {e.without: summary.said[e] for e in variants}, accuracy)
    return Results({name: table for name, table in tables.items() if len(table)}, summary.headline, out_of_fold)
