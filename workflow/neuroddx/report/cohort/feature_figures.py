"""Figures of the people, and of the features that tell them apart."""

from typing import Any

import numpy as np
import pandas as pd

from neuroddx.core.geometry import Array
from neuroddx.evaluation.results import Results
from neuroddx.evaluation.study import Study
from neuroddx.evaluation.tables.demographics import people
from neuroddx.report.colours import PALETTE, class_colours
from neuroddx.report.figure import Figure, panels, short, wrapped
from neuroddx.report.names import feature_name, readable

TOP = 6


def _violin(axis: Any, values: Array, position: float, colour: str, side: str = "both") -> None:
    values = values[np.isfinite(values)]
    if len(values) > 4 and np.ptp(values) > 1e-9:
        axis.violinplot([values], [position], widths=0.85, showextrema=False, side=side)["bodies"][0].set(
            facecolor=colour, alpha=0.25 if side == "low" else 0.5
        )
    left, right = {"low": (-0.3, -0.03), "high": (0.03, 0.3), "both": (-0.2, 0.2)}[side]
    if 0 < len(values) <= 60:
        axis.plot(
            position + np.random.default_rng(0).uniform(left, right, len(values)), values, ".", color=colour, ms=3.5
        )
    if len(values):
        axis.plot([position + left, position + right], [np.median(values)] * 2, color="#222222", lw=1.3)


def _class_ticks(axis: Any, classes: tuple[str, ...]) -> None:
    slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if sum(map(len, classes)) > 22 else {}
    axis.set_xticks(range(len(classes)), [short(name, 12) for name in classes], **slanted)


def ages(study: Study) -> Figure | None:
    table, classes = people(study.cohort), study.cohort.classes
    if "age" not in table:
        return None
    canvas, (axis,) = panels(1, 2.5 + 0.65 * len(classes), 3.2)
    sexes = {"low": table["female"] == 1, "high": table["female"] == 0} if "female" in table else {"both": True}
    for k, (name, colour) in enumerate(class_colours(classes).items()):
        for side, chosen in sexes.items():
            _violin(axis, table["age"][(table["class"] == name) & chosen].to_numpy(), k, colour, side)
    _class_ticks(axis, classes)
    axis.set_ylabel("Age (years)")
    caption = "Age by class, with medians." + " Women are the pale left half, and men the right." * (len(sexes) > 1)
    return Figure("age_and_sex", caption, canvas, table[table.columns.intersection(["class", "female", "age"])])


def _distributions(study: Study, values: Array, columns: list[int], name: str, caption: str) -> Figure | None:
    if not columns:
        return None
    classes, labels = study.cohort.classes, study.cohort.labels
    canvas, axes = panels(len(columns), max(3.2, 0.42 * len(classes)), 2.6, 3 if len(classes) < 9 else 2)
    for axis, column in zip(axes, columns, strict=True):
        for k, colour in enumerate(class_colours(classes).values()):
            _violin(axis, values[labels == k, column], k, colour)
        _class_ticks(axis, classes)
        feature = study.features[column]
        axis.set(title=wrapped(feature_name(feature), 38), ylabel="ml" * feature.name.endswith("_ml"))
    numbers = pd.DataFrame(values[labels >= 0][:, columns], columns=[study.features[k].name for k in columns])
    numbers.insert(0, "class", np.array(classes)[labels[labels >= 0]], allow_duplicates=True)
    return Figure(name, caption, canvas, numbers)


def top_features(study: Study, results: Results, values: Array) -> list[Figure | None]:
    """Ranked by how often they were selected, and then by the share of their variance that lies between classes."""
    frequency = results.tables["importance"].set_index("feature")["selection_frequency"]
    frame = pd.DataFrame(values[study.cohort.labels >= 0])
    between = (
        (frame.groupby(study.cohort.labels[study.cohort.labels >= 0]).transform("mean").var() / frame.var())
        .fillna(0)
        .clip(0, 1)
    )
    ranked = np.argsort(
        -frequency.reindex([f.name for f in study.features]).fillna(-1).to_numpy() - 1e-4 * between.to_numpy(),
        kind="stable",
    )
    sizes = [k for k in ranked if study.features[k].group in ("volumes", "lampe", "table")]
    flair = [k for k in ranked if study.features[k].group == "grading" and study.features[k].modality == "flair"]
    lesions = [k for k, feature in enumerate(study.features) if feature.name == "lesion_total_ml"]
    note = "These gradings use the whole cohort's labels, each scan leaving out its own person; no score rests on them."
    return [
        _distributions(
            study, values, sizes[:TOP], "top_features", "The measurements most often selected, before any adjustment."
        ),
        _distributions(
            study,
            values,
            [*lesions, *flair][:TOP],
            "lesion_gradings",
            f"Lesion volume, and the FLAIR gradings most often selected. {note}",
        ),
    ]


def selection(study: Study, results: Results) -> Figure:
    table, names = results.tables["importance"].head(20), {f.name: feature_name(f) for f in study.features}
    canvas, (axis,) = panels(1, 7.5, 0.9 + 0.22 * len(table))
    axis.barh(range(len(table)), table["selection_frequency"], color=PALETTE[0])
    axis.set_yticks(range(len(table)), [short(names[name], 62) for name in table["feature"]])
    axis.set(xlabel="Share of folds", xlim=(0, 1), ylim=(len(table) - 0.4, -0.6))
    return Figure("selection", "The features that sparse selection kept most often.", canvas, table)


def lime(study: Study, results: Results) -> list[Figure]:
    colours, names, figures = class_colours(study.cohort.classes), {f.name: feature_name(f) for f in study.features}, []
    if "lime" not in results.tables:
        return []
    best = results.tables["lime"].groupby(["classifier", "class"], sort=False).head(5)
    for classifier, table in best.groupby("classifier", sort=False):
        canvas, (axis,) = panels(1, 8, 0.8 + 0.17 * len(table))
        bars = axis.barh(range(len(table)), table["weight"], color=[colours[name] for name in table["class"]])
        axis.set_yticks(range(len(table)), [short(names[name], 62) for name in table["feature"]], fontsize=8)
        axis.set(xlabel="Mean LIME weight", ylim=(len(table) - 0.4, -0.6))
        firsts = np.flatnonzero(~table["class"].duplicated())
        canvas.legend(
            [bars[k] for k in firsts], [short(name) for name in table["class"].iloc[firsts]], loc="outside right upper"
        )
        caption = (
            f"{readable(classifier)}: each class's five largest LIME weights, over correctly classified test subjects."
        )
        figures.append(Figure(f"lime_{classifier}", caption, canvas, table))
    return figures
