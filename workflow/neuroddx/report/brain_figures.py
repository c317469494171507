"""Figures of the brain, in template space."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import cm, colormaps, colors
from PIL import Image as Picture

from neuroddx.geometry import Array, Image
from neuroddx.learning.study import Study
from neuroddx.report.figure import Figure, panels, short
from neuroddx.report.names import readable
from neuroddx.report.overlay import CUTS, Cut, sheet, value_panels

RAMP = "viridis"
GRADING_CUTS: dict[str, Cut] = {"t1": (1, -14), "flair": (2, 26)}


@dataclass(frozen=True)
class Space:
    """An anatomy, and by modality its regions' codes and names."""

    t1: Image
    labels: Mapping[str, Image]
    names: Mapping[str, tuple[str, ...]]

    def by_code(self, modality: str, values: Mapping[str, float]) -> Array:
        return np.array([np.nan, *(values.get(name, np.nan) for name in self.names[modality])])

    def panels(
        self, modality: str, values: Mapping[str, float], cuts: tuple[Cut, ...], matrix: Array | None = None
    ) -> list[Array]:
        ramp = colormaps[RAMP](np.arange(256))[:, :3]
        return value_panels(
            self.t1,
            self.labels[modality],
            self.by_code(modality, values),
            np.eye(4) if matrix is None else matrix,
            cuts,
            ramp,
        )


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


def grading_maps(study: Study, values: Array, space: Space) -> Figure:
    classes, graded = study.cohort.classes, [k for k, f in enumerate(study.features) if f.group == "grading"]
    means = pd.DataFrame(values[:, graded]).groupby(study.cohort.labels).mean()
    table = pd.DataFrame(
        {
            "class": name,
            "modality": f.modality,
            "graded_class": f.graded_class,
            "region": f.region,
            "mean_grading": means.at[row, k],
        }
        for row, name in enumerate(classes)
        for k, f in enumerate(study.features[column] for column in graded)
    )
    kinds = list(table.groupby(["modality", "graded_class"], sort=False))
    top = max(float(np.nan_to_num(table["mean_grading"].quantile(0.995))), 0.01)
    cuts = [GRADING_CUTS[modality] for (modality, _), _ in kinds]
    rows = []
    for name in classes:
        parts = [
            (modality, part[part["class"] == name].set_index("region")["mean_grading"] / top)
            for (modality, _), part in kinds
        ]
        rows.append(
            (
                "",
                [
                    space.panels(modality, part.to_dict(), (cut,))[0]
                    for (modality, part), cut in zip(parts, cuts, strict=True)
                ],
            )
        )
    picture, side = sheet(rows, cuts), min(1.5, 13 / len(kinds))
    canvas, (axis,) = panels(1, 2 + side * len(kinds), 0.9 + 1.22 * side * len(classes))
    _show(axis, picture)
    headings = [f"{short(name, 10)}\n{readable(modality)}" for (modality, name), _ in kinds]
    axis.set_xticks((np.arange(len(kinds)) + 0.5) * picture.width / len(kinds), headings)
    axis.set_yticks(
        (np.arange(len(classes)) + 0.5) * picture.height / len(classes), [short(name, 12) for name in classes]
    )
    axis.tick_params(length=0, labeltop=True, labelbottom=False)
    canvas.colorbar(cm.ScalarMappable(colors.Normalize(0, top), RAMP), ax=axis, shrink=0.5, label="Mean grading")
    caption = "Mean gradings of each group (rows) towards each class (columns). "
    caption += "A large class draws more weight everywhere, so compare down a column."
    return Figure("grading_maps", caption, canvas, table)


def _importances(table: pd.DataFrame) -> dict[str, dict[str, float]]:
    return {
        str(modality): part.set_index("region")["selection_frequency"].to_dict()
        for modality, part in table.groupby("modality", sort=False)
    }


def importance_images(table: pd.DataFrame, space: Space) -> dict[str, Image]:
    return {
        m: space.t1.like(np.nan_to_num(space.by_code(m, v)).astype(np.float32)[space.labels[m].data])
        for m, v in _importances(table).items()
    }


def importance_map(table: pd.DataFrame, space: Space) -> Figure:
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
