"""Whether the scores can be trusted: what confounds alone achieve, and what a new scanner or a missing input costs."""

import numpy as np
import pandas as pd

from neuroddx.core.geometry import Array
from neuroddx.evaluation import metrics
from neuroddx.evaluation.cross_validation import CrossValidation
from neuroddx.features.cohort import Cohort


def confounds(cv: CrossValidation) -> pd.DataFrame:
    """The balanced accuracy that each confound gives with no measurement at all."""
    by_confound = cv.join_folds({split: result.confounds for split, result in cv.folds.items()})
    rows = []
    for name, probabilities in by_confound.items():
        accuracy = cv.estimate(cv.score(probabilities)["balanced_accuracy"])
        rows.append({"predictor": name, **accuracy._asdict()})
    return pd.DataFrame(rows)


def scanners(cv: CrossValidation) -> pd.DataFrame:
    """The headline's scores on each scanner when it is left out of training. The last row pools them."""
    if not cv.scanner_splits:
        return pd.DataFrame()
    cohort = cv.study.cohort
    table = []
    for result in cv.scanner_splits:
        name = str(cohort.scanner[result.test[0]])
        table.append(_scanner_row(cohort, name, result.test, result.probabilities[cv.headline]))
    all_rows = np.concatenate([result.test for result in cv.scanner_splits])
    all_probabilities = np.vstack([result.probabilities[cv.headline] for result in cv.scanner_splits])
    table.append(_scanner_row(cohort, "all left out", all_rows, all_probabilities))
    return pd.DataFrame(table)


def _scanner_row(cohort: Cohort, name: str, rows: Array, probabilities: Array) -> dict[str, str | float]:
    scores = metrics.scores(cohort.labels[rows], probabilities, cohort.person_weights(rows)[None])
    return {
        "scanner": name,
        "people": len(set(cohort.person[rows])),
        "classes": len(set(cohort.labels[rows])),
        "accuracy": scores["accuracy"][0],
        "balanced_accuracy": scores["balanced_accuracy"][0],
    }


def missing_inputs(cv: CrossValidation) -> pd.DataFrame:
    """The balanced accuracy of each model that will be saved, with all its inputs and without CSF or FLAIR."""
    rows = []
    for experiment, scores in cv.scores.items():
        if experiment._replace(without="") in cv.study.models:
            accuracy = cv.estimate(scores["balanced_accuracy"])
            without = experiment.without or "nothing"
            rows.append({"features": experiment.features, "without": without, **accuracy._asdict()})
    return pd.DataFrame(rows)
