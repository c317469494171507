"""Figures of the brain, in template space."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import cm, colors
from PIL import Image as Picture

from neuroddx.core.geometry import Array, Image
from neuroddx.evaluation.study import Study
from neuroddx.report.anatomy import RAMP, Anatomy
from neuroddx.report.figure import Figure, panels, short
from neuroddx.report.names import readable
from neuroddx.report.qc.overlay import CUTS, Cut, sheet

MOST_COLUMNS = 8
GRADING_CUTS: dict[str, Cut] = {"t1": (1, -14), "flair": (2, 26)}


def _show(axis: Any, picture: Picture.Image) -> None:
    axis.imshow(picture)
    axis.set(xticks=[], yticks=[])
    axis.spines[:].set_visible(False)


def segmentation_example(scans: pd.DataFrame) -> Figure:
    ranked = scans[scans["status"] != "failed"].sort_values("margin", kind="stable")
    typical = ranked.iloc[[len(ranked) // 2]]
    picture = Picture.open(typical["overlay"].iloc[0])
    canvas, (axis,) = panels(1, 10, 10 * picture.height / picture.width + 0.2)
    _show(axis, picture)
    return Figure("segmentation", "The scan with the median QC figures.", canvas, typical[["name", "margin"]])


def _grading_sheet(name: str, table: pd.DataFrame, classes: tuple[str, ...], space: Anatomy) -> Figure:
    kinds = list(dict.fromkeys(zip(table["modality"], table["graded_class"], strict=True)))
    top = max(float(np.nan_to_num(table["mean_grading"].quantile(0.995))), 0.01)
    means = table.set_index("region").groupby(["class", "modality", "graded_class"])["mean_grading"]

    def panel(group: str, modality: str, towards: str) -> Array:
        values = means.get_group((group, modality, towards)) / top
        return space.panels(modality, values.to_dict(), [GRADING_CUTS[modality]])[0]

    rows = [("", [panel(group, *kind) for kind in kinds]) for group in classes]
    picture, side = sheet(rows, [GRADING_CUTS[modality] for modality, _ in kinds]), min(1.5, 8.5 / len(kinds))
    canvas, (axis,) = panels(1, 2.4 + side * len(kinds), 0.9 + side * len(kinds) * picture.height / picture.width)
    _show(axis, picture)
    headings = [f"{short(towards, int(12 * side))}\n{readable(modality)}" for modality, towards in kinds]
    axis.set_xticks((np.arange(len(kinds)) + 0.5) * picture.width / len(kinds), headings)
    axis.set_yticks((np.arange(len(classes)) + 0.5) * picture.height / len(classes), [*map(short, classes)])
    axis.tick_params(length=0, labeltop=True, labelbottom=False)
    canvas.colorbar(cm.ScalarMappable(colors.Normalize(0, top), RAMP), ax=axis, shrink=0.5, label="Mean grading")
    caption = "Mean gradings of each group (rows) towards each class (columns). "
    caption += "A large class draws more weight everywhere, so compare down a column."
    return Figure(name, caption, canvas, table)


def grading_maps(study: Study, values: Array, space: Anatomy) -> list[Figure]:
    """FLAIR gets a figure of its own where one would have too many columns to read."""
    means = pd.DataFrame(values).groupby(study.cohort.labels).mean().loc[0:].to_numpy()
    table = pd.DataFrame(
        [
            (group, f.modality, f.graded_class, f.region, mean)
            for group, row in zip(study.cohort.classes, means, strict=True)
            for f, mean in zip(study.features, row, strict=True)
            if f.group == "grading"
        ],
        columns=["class", "modality", "graded_class", "region", "mean_grading"],
    )
    apart = table.groupby(["modality", "graded_class"]).ngroups > MOST_COLUMNS
    names = np.where(apart & (table["modality"] == "flair"), "grading_maps_flair", "grading_maps")
    return [_grading_sheet(str(name), part, study.cohort.classes, space) for name, part in table.groupby(names)]


def _importances(table: pd.DataFrame) -> dict[str, dict[str, float]]:
    return {
        str(modality): part.set_index("region")["selection_frequency"].to_dict()
        for modality, part in table.groupby("modality", sort=False)
    }


def importance_images(table: pd.DataFrame, space: Anatomy) -> dict[str, Image]:
    return {
        m: space.t1.like(np.nan_to_num(space.by_code(m, v)).astype(np.float32)[space.labels[m].data])
        for m, v in _importances(table).items()
    }


def importance_map(table: pd.DataFrame, space: Anatomy) -> Figure:
    top = max(float(table["selection_frequency"].max()), 1e-9)
    rows = [
        (f"{readable(m)} regions", space.panels(m, {name: v / top for name, v in values.items() if v}, CUTS))
        for m, values in sorted(_importances(table).items(), reverse=True)
    ]
    picture = sheet(rows, CUTS)
    canvas, (axis,) = panels(1, 10, 9 * picture.height / picture.width + 0.3)
    _show(axis, picture)
    canvas.colorbar(
        cm.ScalarMappable(colors.Normalize(0, top), RAMP), ax=axis, shrink=0.8, pad=0.01, label="Summed frequency"
    )
    return Figure(
        "importance",
        "Selection frequency, summed over each region's features, in MNI space. The maps are also saved as NIfTI.",
        canvas,
        table,
    )
