"""Violin plots by class: of age, and of the features that best tell the classes apart."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.artist import setp
from matplotlib.axes import Axes

from neuroddx.core.geometry import Array
from neuroddx.evaluation.results import Results
from neuroddx.evaluation.study import Study
from neuroddx.evaluation.tables.demographics import people
from neuroddx.report.colours import NEAR_BLACK, class_colours
from neuroddx.report.figure import CLASS_TICK_CHARACTERS, ReportFigure, single_plot, subplot_grid, truncate, wrap_title
from neuroddx.report.names import feature_name

type Side = Literal["low", "high", "both"]  # matplotlib's names for a violin's left half, right half and whole

FEATURES_SHOWN = 6
MEASUREMENT_BLOCKS = ("volumes", "lampe", "table")  # those that the figure `top_features` chooses from
TIE_BREAK_WEIGHT = 1e-4  # small enough to order only features with equal selection frequencies

FEWEST_VALUES_FOR_VIOLIN = 5
LEAST_RANGE_FOR_VIOLIN = 1e-9  # equal values have no density to estimate
MOST_DOTS = 60  # a larger group is drawn without a dot for each value
DOT_SPANS = {"low": (-0.3, -0.03), "high": (0.03, 0.3), "both": (-0.2, 0.2)}  # along x, around the violin's centre
MOST_UPRIGHT_CHARACTERS = 22  # of all class names together; longer ones are slanted
MOST_CLASSES_FOR_THREE_COLUMNS = 8
TITLE_CHARACTERS = 38


def _plot_violin(ax: Axes, values: Array, x: float, colour: str, side: Side = "both") -> None:
    """One group's density, its values as dots, and a line at its median. Missing values are left out."""
    values = values[np.isfinite(values)]
    if len(values) == 0:
        return
    if len(values) >= FEWEST_VALUES_FOR_VIOLIN and np.ptp(values) > LEAST_RANGE_FOR_VIOLIN:
        violin = ax.violinplot([values], [x], widths=0.85, showextrema=False, side=side)
        setp(violin["bodies"], facecolor=colour, alpha=0.25 if side == "low" else 0.5)
    left, right = DOT_SPANS[side]
    if len(values) <= MOST_DOTS:
        jitter = np.random.default_rng(0).uniform(left, right, len(values))
        ax.plot(x + jitter, values, ".", color=colour, ms=3.5)
    median = np.median(values)
    ax.plot([x + left, x + right], [median, median], color=NEAR_BLACK, lw=1.3)


def _label_classes(ax: Axes, classes: Sequence[str]) -> None:
    names = [truncate(name, CLASS_TICK_CHARACTERS) for name in classes]
    if sum(len(name) for name in classes) > MOST_UPRIGHT_CHARACTERS:
        ax.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(range(len(names)), names)


def age_and_sex(study: Study) -> ReportFigure | None:
    """Each class's ages, split by sex where that is known. None if nobody's age is known."""
    table = people(study.cohort)
    if "age" not in table:
        return None
    classes = study.cohort.classes
    figure, ax = single_plot(width=2.5 + 0.65 * len(classes), height=3.2)
    for x, (name, colour) in enumerate(class_colours(classes).items()):
        members = table[table["class"] == name]
        ages = members["age"].to_numpy()
        if "female" in table:
            _plot_violin(ax, ages[members["female"] == 1], x, colour, "low")
            _plot_violin(ax, ages[members["female"] == 0], x, colour, "high")
        else:
            _plot_violin(ax, ages, x, colour)
    _label_classes(ax, classes)
    ax.set_ylabel("Age (years)")
    caption = "Age by class, with a line at each median."
    if "female" in table:
        caption += " The paler left half shows women, and the right half men."
    return ReportFigure("age_and_sex", caption, figure, table[table.columns.intersection(["class", "female", "age"])])


def _feature_violins(study: Study, values: Array, columns: list[int], name: str, caption: str) -> ReportFigure | None:
    """One plot for each of these columns of `values`, or None if there are none."""
    if not columns:
        return None
    classes = study.cohort.classes
    labels = study.cohort.labels
    plots_per_row = 3 if len(classes) <= MOST_CLASSES_FOR_THREE_COLUMNS else 2
    width = max(3.2, 0.42 * len(classes))
    figure, axes = subplot_grid(len(columns), width, height=2.6, most_columns=plots_per_row)
    for ax, column in zip(axes, columns, strict=True):
        for label, colour in enumerate(class_colours(classes).values()):
            _plot_violin(ax, values[labels == label, column], label, colour)
        _label_classes(ax, classes)
        feature = study.features[column]
        ax.set_title(wrap_title(feature_name(feature), TITLE_CHARACTERS))
        if feature.name.endswith("_ml"):
            ax.set_ylabel("ml")

    is_labelled = labels >= 0
    headings = [study.features[column].name for column in columns]
    numbers = pd.DataFrame(values[is_labelled][:, columns], columns=headings)
    numbers.insert(0, "class", np.array(classes)[labels[is_labelled]], allow_duplicates=True)
    return ReportFigure(name, caption, figure, numbers)


def _rank_features(study: Study, results: Results, values: Array) -> Array:
    """All columns, ordered by how often they were selected, and then by their share of variance between classes."""
    frequency_by_name = results.tables["importance"].set_index("feature")["selection_frequency"]
    names = [feature.name for feature in study.features]
    frequency = frequency_by_name.reindex(names).fillna(-1).to_numpy()  # features that are not listed come last

    is_labelled = study.cohort.labels >= 0
    labelled_values = pd.DataFrame(values[is_labelled])
    class_means = labelled_values.groupby(study.cohort.labels[is_labelled]).transform("mean")
    between_class_share = (class_means.var() / labelled_values.var()).fillna(0).clip(0, 1).to_numpy()
    return np.argsort(-frequency - TIE_BREAK_WEIGHT * between_class_share, kind="stable")


def top_features(study: Study, results: Results, values: Array) -> list[ReportFigure | None]:
    """Two figures: the best measurements, and the lesion volume with the best FLAIR gradings.

    `values` is shaped (cohort rows, study features).
    """
    measurements = []
    lesion_features = []
    for column in _rank_features(study, results, values):
        feature = study.features[column]
        if feature.group in MEASUREMENT_BLOCKS:
            measurements.append(column)
        elif feature.group == "grading" and feature.modality == "flair":
            lesion_features.append(column)
        if feature.name == "lesion_total_ml":
            lesion_features.insert(0, column)

    measurement_caption = "The measurements that were selected most often, before any adjustment."
    lesion_caption = (
        "Lesion volume, and the FLAIR gradings that were selected most often. For this figure, each scan was graded "
        "against all other people in the cohort. No reported score uses these gradings."
    )
    return [
        _feature_violins(study, values, measurements[:FEATURES_SHOWN], "top_features", measurement_caption),
        _feature_violins(study, values, lesion_features[:FEATURES_SHOWN], "lesion_gradings", lesion_caption),
    ]
