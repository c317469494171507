"""Figures that compare overall scores: between classifiers, between feature sets, and against confounds."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from neuroddx.evaluation.experiments import reference
from neuroddx.evaluation.results import Results
from neuroddx.evaluation.study import Study
from neuroddx.features.cohort import Cohort
from neuroddx.report.cohort.experiments import EXPERIMENT_COLUMNS, experiment_rows, experiment_title
from neuroddx.report.cohort.figures.score_axes import finish_score_axes, plot_score
from neuroddx.report.colours import BLUE, NEAR_BLACK, VERMILION
from neuroddx.report.figure import ReportFigure, single_plot, subplot_grid
from neuroddx.report.names import classifier_title, display_name

METRICS_SHOWN = ("balanced_accuracy", "accuracy", "mauc")
STAR_P_VALUE = 0.001
FEWEST_REPEATS_FOR_STARS = 7  # with fewer, a Mann-Whitney test cannot reach STAR_P_VALUE

SELECTION_COLOURS = {"none": NEAR_BLACK, "sparse": VERMILION}
SELECTION_LABELS = {"none": "no selection", "sparse": "sparse selection"}
SELECTION_OFFSETS = {"none": -0.16, "sparse": 0.16}  # along y, where both share a row


def _chance_levels(cohort: Cohort) -> dict[str, float]:
    """What each metric would be without any features. For accuracy, that is the largest class's share of people."""
    labelled = np.flatnonzero(cohort.labels >= 0)
    class_sizes = np.bincount(cohort.labels[labelled], cohort.person_weights(labelled))
    return {
        "balanced_accuracy": 1 / len(cohort.classes),
        "accuracy": class_sizes.max() / class_sizes.sum(),
        "mauc": 0.5,
    }


def _with_significance(scores: pd.DataFrame, results: Results, compared: str) -> pd.DataFrame:
    """Add the columns `mann_whitney_p` and `mark`, for the scores that were tested against the reference."""
    if "comparisons" not in results.tables:
        return scores
    tests = results.tables["comparisons"]
    tests = tests[tests["comparison"] == compared]
    stars = np.where(tests["mann_whitney_p"] < STAR_P_VALUE, "*", "")
    excludes_zero = tests["ci_low"] * tests["ci_high"] > 0
    daggers = np.where(excludes_zero, "†", "")
    marks = tests[[*EXPERIMENT_COLUMNS, "metric", "mann_whitney_p"]].assign(mark=stars + daggers)
    return scores.merge(marks, how="left")


def _plot_metric(ax: Axes, scores: pd.DataFrame, compared: str, rows: list[str], *, both_selections: bool) -> None:
    for score in scores.itertuples():
        y: float = rows.index(getattr(score, compared))
        if both_selections:
            y += SELECTION_OFFSETS[score.selection]
        colour = SELECTION_COLOURS[score.selection]
        plot_score(ax, score, y, colour, SELECTION_LABELS[score.selection])
        mark = getattr(score, "mark", None)
        if isinstance(mark, str):  # the reference itself has NaN
            ax.annotate(mark, (score.ci_high, y), (3, -3), textcoords="offset points", color=colour)


def _comparison_figure(
    name: str, caption: str, scores: pd.DataFrame, compared: str, titles: Mapping[str, str], cohort: Cohort
) -> ReportFigure:
    """One plot for each metric. `titles` names the rows, which are the values of the column `compared`."""
    both_selections = scores["selection"].nunique() > 1
    chance = _chance_levels(cohort)
    figure, axes = subplot_grid(len(METRICS_SHOWN), width=3.2, height=1.1 + 0.36 * len(titles), sharey=True)
    for ax, metric in zip(axes, METRICS_SHOWN, strict=True):
        _plot_metric(ax, scores[scores["metric"] == metric], compared, list(titles), both_selections=both_selections)
        finish_score_axes(ax, list(titles.values()), display_name(metric), chance[metric])
    if both_selections:
        handles, labels = axes[0].get_legend_handles_labels()
        handle_by_label = dict(zip(labels, handles, strict=True))  # without repeats
        figure.legend(handle_by_label.values(), handle_by_label.keys(), loc="outside upper right", ncols=2)
    return ReportFigure(name, caption, figure, scores)


def classifiers(study: Study, results: Results) -> ReportFigure:
    """Every classifier's scores on the main feature set."""
    baseline = reference(study.settings, study.feature_sets[0])
    metrics = results.tables["metrics"]
    scores = _with_significance(metrics[metrics["features"] == baseline.features], results, "classifier")
    titles = {name: classifier_title(name) for name in scores["classifier"]}

    sentences = ["Classifiers compared.", "Thin bars are 95 % bootstrap intervals over people."]
    if study.settings.repeats > 1:
        sentences.append("Thick bars are the standard deviation over repeats.")
    sentences.append("Dotted lines mark chance, which for accuracy is the largest class's share.")
    sentences.append(
        f"A dagger (†) marks a paired difference from {experiment_title(baseline)} whose interval excludes zero."
    )
    if study.settings.repeats >= FEWEST_REPEATS_FOR_STARS:
        sentences.append(f"A star (*) marks p < {STAR_P_VALUE} against it in a Mann-Whitney test over repeats.")
    return _comparison_figure("classifiers", " ".join(sentences), scores, "classifier", titles, study.cohort)


def feature_sets(study: Study, results: Results) -> ReportFigure | None:
    """The reference classifier's scores on each feature set, if there are several."""
    if len(study.feature_sets) < 2:
        return None
    experiments = [reference(study.settings, name) for name in study.feature_sets]
    scores = pd.concat(experiment_rows(results.tables["metrics"], experiment) for experiment in experiments)
    scores = _with_significance(scores, results, "features")
    titles = {name: display_name(name) for name in scores["features"]}
    caption = (
        f"Feature sets compared, using {classifier_title(experiments[0].classifier)}. "
        "Bars and marks are as for the classifiers, with each set tested against the first."
    )
    return _comparison_figure("feature_sets", caption, scores, "features", titles, study.cohort)


def confounds(study: Study, results: Results) -> ReportFigure | None:
    """The balanced accuracy that each confound reaches alone, beside the headline experiment's."""
    if "confounds" not in results.tables:
        return None
    confound_scores = results.tables["confounds"]
    model_scores = experiment_rows(results.tables["metrics"], results.headline)
    model_score = model_scores[model_scores["metric"] == "balanced_accuracy"].assign(predictor="the_model")
    scores = pd.concat([confound_scores, model_score[confound_scores.columns]])

    figure, ax = single_plot(width=5.5, height=1 + 0.3 * len(scores))
    for y, score in enumerate(scores.itertuples()):
        plot_score(ax, score, y, BLUE if score.predictor == "the_model" else NEAR_BLACK)
    row_names = [display_name(name) for name in scores["predictor"]]
    finish_score_axes(ax, row_names, "Balanced accuracy", chance=1 / len(study.cohort.classes))
    caption = (
        "How well each confound alone predicts the class, in the same folds. "
        "The closer a confound comes to the model, the less the measurements add."
    )
    return ReportFigure("confounds", caption, figure, scores)
