"""Figures of how well each class is recognised: confusion matrices, and precision, recall and F1."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from neuroddx.evaluation.experiments import Experiment, reference
from neuroddx.evaluation.results import Results
from neuroddx.evaluation.study import Study
from neuroddx.report.cohort.experiments import experiment_rows, experiment_title, one_experiment_per_classifier
from neuroddx.report.cohort.figures.score_axes import finish_score_axes
from neuroddx.report.colours import class_colours
from neuroddx.report.figure import CLASS_TICK_CHARACTERS, ReportFigure, subplot_grid, truncate
from neuroddx.report.names import classifier_title, display_name

PAGE_WIDTH_INCHES = 10.5
LEAST_PRINTED_SHARE = 0.005  # a smaller one would be printed as 0 %
DARK_CELL_SHARE = 0.55  # above it, a cell's text is white
PER_CLASS_METRICS = ("precision", "recall", "f1")
BAR_GROUP_HEIGHT = 0.8  # of all of a classifier's bars, as a share of its row


def _caption_with_spread(start: str, study: Study) -> str:
    if study.settings.repeats > 1:
        return f"{start}, with the standard deviation over repeats."
    return f"{start}."


def _plot_confusion_matrix(ax: Axes, cells: pd.DataFrame, classes: Sequence[str], title: str) -> None:
    """`cells` has a row for each true and predicted class, ordered by the true class."""
    shares = cells["share"].to_numpy().reshape(len(classes), -1)
    sds = cells["share_sd"].to_numpy().reshape(len(classes), -1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for row, column in np.argwhere(shares >= LEAST_PRINTED_SHARE):
        share = shares[row, column]
        text = f"{100 * share:.0f}"
        if np.isfinite(sds[row, column]):
            text += f"\n±{100 * sds[row, column]:.0f}"
        colour = "white" if share > DARK_CELL_SHARE else "black"
        ax.text(column, row, text, ha="center", va="center", fontsize=7.5, color=colour, in_layout=False)
    names = [truncate(name, CLASS_TICK_CHARACTERS) for name in classes]
    ax.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(names)), names)
    ax.set(title=title, xlabel="Predicted", ylabel="True")
    ax.spines[:].set_visible(False)


def _confusion_figure(
    study: Study, results: Results, name: str, subject: str, titles: Mapping[Experiment, str]
) -> ReportFigure:
    """A confusion matrix for each experiment in `titles`. `subject` starts the caption."""
    classes = study.cohort.classes
    side_inches = max(1.2 + 0.36 * len(classes), 2.3)
    if len(titles) == 1:
        side_inches *= 1.2
    columns = max(int(PAGE_WIDTH_INCHES / side_inches), 1)
    figure, axes = subplot_grid(len(titles), side_inches, side_inches, most_columns=columns)
    matrices = [experiment_rows(results.tables["confusion"], experiment) for experiment in titles]
    for ax, cells, title in zip(axes, matrices, titles.values(), strict=True):
        _plot_confusion_matrix(ax, cells, classes, title)
    caption = _caption_with_spread(f"{subject}. Each cell is a percentage of the true class", study)
    return ReportFigure(name, caption, figure, pd.concat(matrices))


def confusion_matrices(study: Study, results: Results) -> list[ReportFigure]:
    """Up to three figures: the headline experiment, the other classifiers, and the feature sets."""
    headline, *others = one_experiment_per_classifier(study, results)
    titles = {headline: experiment_title(headline)}
    figures = [_confusion_figure(study, results, "confusion", "The model's confusion matrix", titles)]
    if others:
        titles = {experiment: experiment_title(experiment) for experiment in others}
        subject = "Confusion matrices of the other classifiers"
        figures.append(_confusion_figure(study, results, "confusion_classifiers", subject, titles))
    if len(study.feature_sets) > 1:
        titles = {reference(study.settings, name): display_name(name) for name in study.feature_sets}
        subject = "Confusion matrices of the feature sets"
        figures.append(_confusion_figure(study, results, "confusion_feature_sets", subject, titles))
    return figures


def per_class_scores(study: Study, results: Results) -> ReportFigure:
    """One plot for each metric, with a row for each classifier and a bar for each class."""
    experiments = one_experiment_per_classifier(study, results)
    row_names = [classifier_title(experiment.classifier) for experiment in experiments]
    colours = class_colours(study.cohort.classes)
    table = pd.concat(experiment_rows(results.tables["per_class"], experiment) for experiment in experiments)

    row_inches = max(0.07 * len(colours), 0.3)
    bar_height = BAR_GROUP_HEIGHT / len(colours)
    figure, axes = subplot_grid(len(PER_CLASS_METRICS), 3.2, 1.3 + len(experiments) * row_inches, sharey=True)
    for ax, metric in zip(axes, PER_CLASS_METRICS, strict=True):
        legend_bars: list[Any] = []  # the same in every plot; matplotlib's types do not allow bars in a legend
        for index, (name, colour) in enumerate(colours.items()):
            scores = table[(table["metric"] == metric) & (table["class"] == name)]
            offset = BAR_GROUP_HEIGHT * ((index + 0.5) / len(colours) - 0.5)
            y = np.arange(len(experiments)) + offset
            sds = scores["sd"].fillna(0)
            legend_bars.append(ax.barh(y, scores["mean"], bar_height, xerr=sds, color=colour, error_kw={"lw": 0.6}))
        ax.set_xlim(0, 1)
        finish_score_axes(ax, row_names, display_name(metric))
    figure.legend(legend_bars, [truncate(name) for name in colours], loc="outside upper center", ncols=6)
    caption = _caption_with_spread("Precision, recall and F1 of each class", study)
    return ReportFigure("per_class", caption, figure, table)
