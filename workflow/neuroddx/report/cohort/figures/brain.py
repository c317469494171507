"""Figures of the brain: a typical segmentation, and mean gradings and feature importance in template space."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from PIL import Image as PillowImage

from neuroddx.core.geometry import Array, Image
from neuroddx.evaluation.study import Study
from neuroddx.report.anatomy import COLOUR_MAP, Anatomy
from neuroddx.report.figure import ReportFigure, single_plot, truncate
from neuroddx.report.names import display_name
from neuroddx.report.slices import AXIAL, CORONAL, STANDARD_CUTS, Cut, PanelRow, montage

WIDTH_INCHES = 10
GRADING_CUTS = {"t1": Cut(CORONAL, -14), "flair": Cut(AXIAL, 26)}
MOST_GRADING_COLUMNS = 8  # in one figure; with more, FLAIR gets its own
HEADING_CHARACTERS_PER_INCH = 12
GRADING_SCALE_QUANTILE = 0.995  # the top of the colour scale, so that a few extreme regions do not set it
# The lowest tops of the colour scales, for maps that are all zero.
LEAST_GRADING_SCALE = 0.01
LEAST_IMPORTANCE_SCALE = 1e-9


def _show_picture(ax: Axes, picture: PillowImage.Image) -> None:
    ax.imshow(picture)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)


def _colour_scale(maximum: float) -> ScalarMappable:
    return ScalarMappable(Normalize(0, maximum), COLOUR_MAP)


def segmentation_example(scans: pd.DataFrame) -> ReportFigure:
    """The QC overlay of the usable scan with the median margin. `scans` is as in `page.Imaging`."""
    ranked = scans[scans["status"] != "failed"].sort_values("margin", kind="stable")
    median_scan = ranked.iloc[[len(ranked) // 2]]
    picture = PillowImage.open(median_scan["overlay"].iloc[0])
    figure, ax = single_plot(WIDTH_INCHES, WIDTH_INCHES * picture.height / picture.width + 0.2)
    _show_picture(ax, picture)
    caption = "A typical segmentation: the scan with the median QC margin."
    return ReportFigure("segmentation", caption, figure, median_scan[["name", "margin"]])


def _mean_gradings(study: Study, values: Array) -> pd.DataFrame:
    """A row for each class and grading feature, with the mean over that class's scans."""
    class_means = pd.DataFrame(values).groupby(study.cohort.labels).mean()
    class_means = class_means[class_means.index >= 0]  # without the unlabelled scans
    rows = []
    for class_name, means in zip(study.cohort.classes, class_means.to_numpy(), strict=True):
        for feature, mean in zip(study.features, means, strict=True):
            if feature.group == "grading":
                rows.append((class_name, feature.modality, feature.graded_class, feature.region, mean))
    return pd.DataFrame(rows, columns=["class", "modality", "graded_class", "region", "mean_grading"])


def _grading_figure(name: str, table: pd.DataFrame, classes: Sequence[str], template: Anatomy) -> ReportFigure:
    """A grid of slices, with a row for each true class and a column for each modality and graded class."""
    columns = list(dict.fromkeys(zip(table["modality"], table["graded_class"], strict=True)))
    high_grading = float(np.nan_to_num(table["mean_grading"].quantile(GRADING_SCALE_QUANTILE)))
    scale_maximum = max(high_grading, LEAST_GRADING_SCALE)
    means = table.set_index("region").groupby(["class", "modality", "graded_class"])["mean_grading"]
    rows = []
    for true_class in classes:
        panels = []
        for modality, graded_class in columns:
            scaled = means.get_group((true_class, modality, graded_class)) / scale_maximum
            panels += template.painted_panels(modality, scaled.to_dict(), [GRADING_CUTS[modality]])
        rows.append(PanelRow("", panels))
    picture = montage(rows, [GRADING_CUTS[modality] for modality, _ in columns])

    column_inches = min(1.5, 8.5 / len(columns))
    grid_inches = column_inches * len(columns)
    figure, ax = single_plot(width=2.4 + grid_inches, height=0.9 + grid_inches * picture.height / picture.width)
    _show_picture(ax, picture)
    heading_length = int(HEADING_CHARACTERS_PER_INCH * column_inches)
    headings = [f"{truncate(graded, heading_length)}\n{display_name(modality)}" for modality, graded in columns]
    column_centres = (np.arange(len(columns)) + 0.5) * picture.width / len(columns)
    row_centres = (np.arange(len(classes)) + 0.5) * picture.height / len(classes)
    ax.set_xticks(column_centres, headings)
    ax.set_yticks(row_centres, [truncate(true_class) for true_class in classes])
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    figure.colorbar(_colour_scale(scale_maximum), ax=ax, shrink=0.5, label="Mean grading")
    caption = (
        "Mean gradings: how much each region of each true class (rows) resembles each class (columns). "
        "Larger classes get higher gradings everywhere, so compare within a column."
    )
    return ReportFigure(name, caption, figure, table)


def grading_maps(study: Study, values: Array, template: Anatomy) -> list[ReportFigure]:
    """Each class's mean gradings, in one figure or two. `values` is shaped (cohort rows, study features)."""
    table = _mean_gradings(study, values)
    figure_names = np.full(len(table), "grading_maps")
    if table.groupby(["modality", "graded_class"]).ngroups > MOST_GRADING_COLUMNS:
        figure_names = np.where(table["modality"] == "flair", "grading_maps_flair", "grading_maps")
    figures = []
    for name, gradings in table.groupby(figure_names):
        figures.append(_grading_figure(str(name), gradings, study.cohort.classes, template))
    return figures


def _frequencies_by_modality(region_importance: pd.DataFrame) -> dict[str, dict[str, float]]:
    """For each modality, its regions' summed selection frequencies."""
    frequencies = {}
    for modality, regions in region_importance.groupby("modality", sort=False):
        frequencies[str(modality)] = regions.set_index("region")["selection_frequency"].to_dict()
    return frequencies


def importance_images(region_importance: pd.DataFrame, template: Anatomy) -> dict[str, Image]:
    """For each modality, a float32 image in which each voxel has its region's summed selection frequency."""
    images = {}
    for modality, frequencies in _frequencies_by_modality(region_importance).items():
        frequency_by_code = np.nan_to_num(template.values_by_code(modality, frequencies)).astype(np.float32)
        images[modality] = template.t1.like(frequency_by_code[template.labels[modality].data])
    return images


def importance_map(region_importance: pd.DataFrame, template: Anatomy) -> ReportFigure:
    """The same values as slices, with a row for each modality. Regions that were never selected stay grey."""
    scale_maximum = max(float(region_importance["selection_frequency"].max()), LEAST_IMPORTANCE_SCALE)
    frequencies = _frequencies_by_modality(region_importance)
    rows = []
    for modality in sorted(frequencies, reverse=True):  # T1 above FLAIR
        scaled = {region: value / scale_maximum for region, value in frequencies[modality].items() if value != 0}
        panels = template.painted_panels(modality, scaled, STANDARD_CUTS)
        rows.append(PanelRow(f"{display_name(modality)} regions", panels))
    picture = montage(rows, STANDARD_CUTS)

    picture_inches = WIDTH_INCHES - 1  # the colour bar takes the rest
    figure, ax = single_plot(WIDTH_INCHES, picture_inches * picture.height / picture.width + 0.3)
    _show_picture(ax, picture)
    figure.colorbar(_colour_scale(scale_maximum), ax=ax, shrink=0.8, pad=0.01, label="Summed frequency")
    caption = "Selection frequency, summed over each region's features, in MNI space. The maps are also saved as NIfTI."
    return ReportFigure("importance", caption, figure, region_importance)
