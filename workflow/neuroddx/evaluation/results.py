"""A whole evaluation: run its splits, and keep what tables, models and reports need of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from neuroddx.core.folds import Fold
from neuroddx.core.geometry import Array
from neuroddx.evaluation.cross_validation import CrossValidation
from neuroddx.evaluation.evaluate import SplitResult, evaluate
from neuroddx.evaluation.experiments import Experiment
from neuroddx.evaluation.fold_features import grade, regress_scanner, select_features
from neuroddx.evaluation.study import Study
from neuroddx.evaluation.tables import importance, probabilities, robustness, scores, training
from neuroddx.evaluation.tables.demographics import demographic_tests, demographics, people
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
    """All that is kept of an evaluation."""

    tables: dict[str, pd.DataFrame]  # by name; a table with no rows is left out
    headline: Experiment
    out_of_fold: dict[Experiment, OutOfFold]  # for each of the study's models


def run_split(study: Study, split: str, grams: Grams | None = None, outer: Fold | None = None) -> SplitResult | None:
    """In one call, the four steps that the workflow runs as rules. `outer` replaces the split's own outer fold."""
    if outer is None:
        outer = study.outer_fold(split)
    prepared = regress_scanner(study, study.with_inner(outer, split))
    if grams is not None:
        prepared = grade(study, grams, prepared)
    selections = select_features(study, split, prepared)
    return evaluate(study, split, prepared, selections)


def results_of(study: Study, outcomes: Mapping[str, SplitResult | None], identities: pd.DataFrame) -> Results:
    """Summarise what `run_split` gave for each split. `identities` has the columns that name the cohort's rows."""
    cv = CrossValidation(study, {split: result for split, result in outcomes.items() if result is not None})
    tables = _tables(cv, identities)
    out_of_fold = {model: _out_of_fold(cv, model, tables.get("scanners")) for model in study.models}
    return Results(tables, cv.headline, out_of_fold)


def _tables(cv: CrossValidation, identities: pd.DataFrame) -> dict[str, pd.DataFrame]:
    people_table = people(cv.study.cohort)
    tables = {
        "metrics": scores.metrics(cv),
        "comparisons": scores.comparisons(cv),
        "confusion": scores.confusion(cv),
        "per_class": scores.per_class(cv),
        "roc": probabilities.roc(cv),
        "calibration": probabilities.calibration(cv),
        "confounds": robustness.confounds(cv),
        "scanners": robustness.scanners(cv),
        "missing_inputs": robustness.missing_inputs(cv),
        "importance": importance.importance(cv),
        "region_importance": importance.region_importance(cv),
        "lime": importance.lime(cv),
        "loss_curves": training.loss_curves(cv),
        "tuning": training.tuning(cv),
        "predictions": probabilities.predictions(cv, identities),
        "demographics": demographics(people_table),
        "demographic_tests": demographic_tests(people_table),
    }
    return {name: table for name, table in tables.items() if len(table)}


def _out_of_fold(cv: CrossValidation, model: Experiment, scanner_table: pd.DataFrame | None) -> OutOfFold:
    by_missing_input = {}
    accuracy = {}
    for experiment in cv.probabilities:
        if experiment._replace(without="") == model:
            by_missing_input[experiment.without] = cv.probabilities[experiment]
            accuracy[experiment.without] = float(cv.scores[experiment]["balanced_accuracy"][:, 0].mean())
    if scanner_table is not None and model == cv.headline:
        accuracy["scanner"] = float(scanner_table["balanced_accuracy"].iloc[-1])  # the pooled row
    return OutOfFold(cv.rows, by_missing_input, accuracy)
