"""Bar charts of the features that the classifiers rely on: selection frequencies and LIME weights."""

from collections.abc import Iterable

import numpy as np

from neuroddx.evaluation.results import Results
from neuroddx.evaluation.study import Study
from neuroddx.report.colours import BLUE, class_colours
from neuroddx.report.figure import ReportFigure, order_rows_downwards, single_plot, truncate
from neuroddx.report.names import classifier_title, feature_name

SELECTED_FEATURES_SHOWN = 20
LIME_FEATURES_PER_CLASS = 5
FEATURE_LABEL_CHARACTERS = 62


def _feature_labels(study: Study, names: Iterable[str]) -> list[str]:
    features = {feature.name: feature for feature in study.features}
    return [truncate(feature_name(features[name]), FEATURE_LABEL_CHARACTERS) for name in names]


def selection_frequencies(study: Study, results: Results) -> ReportFigure:
    """The share of folds in which sparse selection kept each of the top features."""
    table = results.tables["importance"].head(SELECTED_FEATURES_SHOWN)
    figure, ax = single_plot(width=7.5, height=0.9 + 0.22 * len(table))
    ax.barh(range(len(table)), table["selection_frequency"], color=BLUE)
    ax.set_yticks(range(len(table)), _feature_labels(study, table["feature"]))
    ax.set(xlabel="Share of folds", xlim=(0, 1))
    order_rows_downwards(ax, len(table))
    return ReportFigure("selection", "The features that sparse selection kept most often.", figure, table)


def lime_weights(study: Study, results: Results) -> list[ReportFigure]:
    """For each classifier that LIME explained, a figure of each class's largest weights."""
    if "lime" not in results.tables:
        return []
    colours = class_colours(study.cohort.classes)
    largest = results.tables["lime"].groupby(["classifier", "class"], sort=False).head(LIME_FEATURES_PER_CLASS)
    figures = []
    for classifier, table in largest.groupby("classifier", sort=False):
        figure, ax = single_plot(width=8, height=0.8 + 0.17 * len(table))
        bars = ax.barh(range(len(table)), table["weight"], color=[colours[name] for name in table["class"]])
        ax.set_yticks(range(len(table)), _feature_labels(study, table["feature"]), fontsize=8)
        ax.set_xlabel("Mean LIME weight")
        order_rows_downwards(ax, len(table))

        first_rows = np.flatnonzero(~table["class"].duplicated())  # of each class
        class_names = [truncate(name) for name in table["class"].iloc[first_rows]]
        figure.legend([bars[row] for row in first_rows], class_names, loc="outside right upper")
        caption = (
            f"{classifier_title(classifier)}: the {LIME_FEATURES_PER_CLASS} largest LIME weights of each class, "
            "averaged over correctly classified test subjects."
        )
        figures.append(ReportFigure(f"lime_{classifier}", caption, figure, table))
    return figures
