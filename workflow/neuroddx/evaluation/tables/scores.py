"""How well each experiment did, overall and in each class, and how experiments differ."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from neuroddx.evaluation import intervals
from neuroddx.evaluation.cross_validation import CrossValidation
from neuroddx.evaluation.experiments import Experiment, reference
from neuroddx.evaluation.metrics import METRICS
from neuroddx.evaluation.metrics import per_class as metrics_per_class
from neuroddx.evaluation.tables.columns import experiment_columns


class _Comparison(NamedTuple):
    kind: str
    experiment: Experiment
    against: Experiment


def metrics(cv: CrossValidation) -> pd.DataFrame:
    """A row for each experiment and metric, with its mean, SD and interval."""
    rows = []
    for experiment in cv.experiments:
        for metric, scores in cv.scores[experiment].items():
            rows.append({**experiment_columns(experiment), "metric": metric, **cv.estimate(scores)._asdict()})
    return pd.DataFrame(rows)


def comparisons(cv: CrossValidation) -> pd.DataFrame:
    """Differences between experiments: a paired bootstrap over people, and Tong's Mann-Whitney test over repeats."""
    rows = []
    for kind, experiment, against in _comparisons(cv):
        # A model that runs only because it will be saved has just the first repeat.
        repeats = min(len(cv.probabilities[experiment]), len(cv.probabilities[against]))
        for metric in METRICS:
            scores = cv.scores[experiment][metric][:repeats]
            other_scores = cv.scores[against][metric][:repeats]
            difference = intervals.estimate(scores - other_scores)
            p_value = np.nan
            if repeats > 1:
                p_value = stats.mannwhitneyu(scores[:, 0], other_scores[:, 0]).pvalue
            rows.append(
                {
                    "comparison": kind,
                    **experiment_columns(experiment),
                    **experiment_columns(against, prefix="against_"),
                    "metric": metric,
                    "difference": difference.mean,
                    "ci_low": difference.ci_low,
                    "ci_high": difference.ci_high,
                    "mann_whitney_p": p_value,
                }
            )
    return pd.DataFrame(rows)


def _comparisons(cv: CrossValidation) -> list[_Comparison]:
    """Classifiers and feature sets against the reference, selection against none, and all against the headline."""
    baseline = reference(cv.study.settings, cv.main_features)
    on_main_features = [experiment for experiment in cv.experiments if experiment.features == cv.main_features]
    pairs = [_Comparison("classifier", experiment, baseline) for experiment in on_main_features]
    for experiment in cv.experiments:
        if experiment._replace(features=cv.main_features) == baseline:
            pairs.append(_Comparison("features", experiment, baseline))
    for experiment in cv.experiments:
        if experiment.selection == "sparse":
            pairs.append(_Comparison("selection", experiment, experiment._replace(selection="none")))
    pairs += [_Comparison("headline", experiment, cv.headline) for experiment in on_main_features]
    return [pair for pair in pairs if pair.against != pair.experiment and pair.against in cv.scores]


def confusion(cv: CrossValidation) -> pd.DataFrame:
    """A row for each experiment and cell: its people, and their share of the true class, as means over repeats."""
    rows = []
    for experiment in cv.experiments:
        counts = cv.confusion_counts(experiment)
        shares = counts / np.maximum(counts.sum(axis=2, keepdims=True), 1e-12)
        people = counts.mean(axis=0)
        mean_share = shares.mean(axis=0)
        share_sd = intervals.sd_over_repeats(shares)
        for true, predicted in np.ndindex(people.shape):
            rows.append(
                {
                    **experiment_columns(experiment),
                    "true": cv.classes[true],
                    "predicted": cv.classes[predicted],
                    "people": people[true, predicted],
                    "share": mean_share[true, predicted],
                    "share_sd": share_sd[true, predicted],
                }
            )
    return pd.DataFrame(rows)


def per_class(cv: CrossValidation) -> pd.DataFrame:
    """Each class's precision, recall and F1. Precision counts as zero in a repeat that never predicts the class."""
    rows = []
    for experiment in cv.experiments:
        for metric, scores in metrics_per_class(cv.confusion_counts(experiment)).items():
            for name, by_repeat in zip(cv.classes, np.nan_to_num(scores).T, strict=True):
                rows.append(
                    {
                        **experiment_columns(experiment),
                        "class": name,
                        "metric": metric,
                        "mean": by_repeat.mean(),
                        "sd": float(intervals.sd_over_repeats(by_repeat)),
                    }
                )
    return pd.DataFrame(rows)
