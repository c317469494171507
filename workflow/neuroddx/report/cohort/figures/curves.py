"""Figures of the predicted probabilities: ROC curves, calibration, and the DNN's loss during training."""

from itertools import islice

from matplotlib.axes import Axes

from neuroddx.evaluation.results import Results
from neuroddx.evaluation.study import Study
from neuroddx.report.colours import BLUE, CHANCE_GREY, NEAR_BLACK, VERMILION, class_colours
from neuroddx.report.figure import ReportFigure, single_plot, truncate

LEGEND_INCHES_PER_CHARACTER = 0.075
MOST_LOSS_CURVES = 50  # folds that are drawn; the TSV has them all


def _plot_diagonal(ax: Axes) -> None:
    ax.plot([0, 1], [0, 1], ":", color=CHANCE_GREY)


def roc(study: Study, results: Results) -> ReportFigure:
    """The headline experiment's ROC curve for each class."""
    table = results.tables["roc"]
    colours = class_colours(study.cohort.classes)
    longest_name = max(len(truncate(name)) for name in ("Class", *colours))
    figure, ax = single_plot(width=4.5 + LEGEND_INCHES_PER_CHARACTER * longest_name, height=3.5)
    lines = []
    labels = []
    for name, curve in table.groupby("class", sort=False):
        lines += ax.plot(curve["false_positive_rate"], curve["sensitivity"], color=colours[name], clip_on=False)
        labels.append(f"{truncate(name)} ({curve['auc'].iloc[0]:.2f})")
    _plot_diagonal(ax)
    ax.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=(0, 1), ylim=(0, 1))
    figure.legend(lines, labels, loc="outside right center", title="Class (area)")
    caption = "ROC curves of each class against all the others, with the area under each curve."
    return ReportFigure("roc", caption, figure, table)


def calibration(results: Results) -> ReportFigure:
    """For bins of the highest predicted probability, how often that prediction was right."""
    bins = results.tables["calibration"].dropna()
    figure, ax = single_plot(width=3.8, height=3.5)
    _plot_diagonal(ax)
    dot_areas = 15 + 400 * bins["share"]
    ax.scatter(bins["confidence"], bins["accuracy"], dot_areas, color=BLUE, alpha=0.8, clip_on=False)
    ax.set(xlabel="Stated probability", ylabel="Share correct", xlim=(0, 1), ylim=(0, 1), aspect=1)
    calibration_error = (bins["share"] * (bins["confidence"] - bins["accuracy"]).abs()).sum()
    caption = (
        "Calibration: how often the most likely class was correct, against its predicted probability. "
        "Larger dots hold more people. "
        f"The expected calibration error is {calibration_error:.2f}; small cohorts overestimate it."
    )
    return ReportFigure("calibration", caption, figure, bins)


def loss_curves(results: Results) -> ReportFigure | None:
    """The DNN's training and validation loss in each fold, if it ran."""
    if "loss_curves" not in results.tables:
        return None
    table = results.tables["loss_curves"]
    figure, ax = single_plot(width=5.5, height=3)
    for _, fold in islice(table.groupby("split"), MOST_LOSS_CURVES):
        ax.plot(fold["epoch"], fold["training_loss"], color=NEAR_BLACK, lw=0.8, alpha=0.6)
        ax.plot(fold["epoch"], fold["validation_loss"], color=VERMILION, lw=0.8, alpha=0.6)
    ax.legend(ax.get_lines()[:2], ["Training, with dropout", "Validation"])
    ax.set(xlabel="Epoch", ylabel="Cross-entropy", ylim=(0, None))
    caption = "The DNN's loss in each fold. It keeps the weights of the epoch with the lowest validation loss."
    return ReportFigure("dnn_loss", caption, figure, table)
