"""Figures of how well the classifiers did."""

from typing import Any

import numpy as np
import pandas as pd

from neuroddx.evaluation.experiments import Experiment, reference
from neuroddx.evaluation.results import Results
from neuroddx.evaluation.study import Study
from neuroddx.report.colours import PALETTE, class_colours
from neuroddx.report.figure import Figure, panels, short
from neuroddx.report.names import readable

SHOWN = ("balanced_accuracy", "accuracy", "mauc")
FEWEST_FOR_STARS = 7  # repeats; with fewer, a Mann-Whitney test cannot reach p < 0.001
_INK = {"none": "#222222", "sparse": PALETTE[4]}


def of(table: pd.DataFrame, experiment: Experiment) -> pd.DataFrame:
    return table[
        (table["classifier"] == experiment.classifier)
        & (table["features"] == experiment.features)
        & (table["selection"] == experiment.selection)
    ]


def _with_spread(study: Study) -> str:
    return ", with the standard deviation over repeats" if study.settings.repeats > 1 else ""


def _interval(axis: Any, row: Any, y: float, colour: str, label: str | None = None) -> None:
    axis.plot([row.ci_low, row.ci_high], [y, y], color=colour, lw=0.9)
    axis.plot([row.mean - row.sd, row.mean + row.sd], [y, y], color=colour, lw=3, solid_capstyle="butt")
    axis.plot(row.mean, y, "o", color=colour, ms=5, label=label, clip_on=False)


def _frame(axis: Any, names: list[str], title: str, chance: float | None) -> None:
    if chance:
        axis.axvline(chance, color="#999999", ls=":", lw=1)
    axis.set_yticks(range(len(names)), names)
    low, high = axis.get_xlim()
    axis.set(
        title=title, ylim=(len(names) - 0.4, -0.6), xlim=(max(min(low, (chance or 1) - 0.03), 0), min(high, 1) + 0.04)
    )
    axis.grid(axis="x", color="#eeeeee")


def _comparison(study: Study, results: Results, name: str, table: pd.DataFrame, by: str, caption: str) -> Figure:
    tests = results.tables.get("comparisons")
    if tests is not None:
        columns = ["classifier", "features", "selection", "metric"]
        tests = tests[tests["comparison"] == by]
        marks = np.where(tests["mann_whitney_p"] < 0.001, "*", "").astype(object) + np.where(
            tests["ci_low"] * tests["ci_high"] > 0, "†", ""
        )
        table = table.merge(tests[[*columns, "mann_whitney_p"]].assign(mark=marks), how="left")
    order, both = list(dict.fromkeys(table[by])), table["selection"].nunique() > 1
    labelled = np.flatnonzero(study.cohort.labels >= 0)
    counts = np.bincount(study.cohort.labels[labelled], study.cohort.person_weights(labelled))
    chance = {"balanced_accuracy": 1 / len(study.cohort.classes), "accuracy": counts.max() / counts.sum(), "mauc": 0.5}
    canvas, axes = panels(len(SHOWN), 3.2, 1.1 + 0.36 * len(order), sharey=True)
    for axis, metric in zip(axes, SHOWN, strict=True):
        for row in table[table["metric"] == metric].itertuples():
            y = order.index(getattr(row, by)) + both * (0.16 if row.selection == "sparse" else -0.16)
            _interval(
                axis, row, y, _INK[row.selection], {"none": "no selection", "sparse": "sparse selection"}[row.selection]
            )
            if isinstance(mark := getattr(row, "mark", None), str):
                axis.annotate(mark, (row.ci_high, y), (3, -3), textcoords="offset points", color=_INK[row.selection])
        _frame(
            axis,
            [readable(one) for one in order],
            readable(metric),
            chance[metric],
        )
    if both:
        entries = dict(zip(*axes[0].get_legend_handles_labels()[::-1], strict=True))
        canvas.legend(entries.values(), entries, loc="outside upper right", ncols=2)
    return Figure(name, caption, canvas, table)


def classifiers(study: Study, results: Results) -> Figure:
    metrics, base = results.tables["metrics"], reference(study.settings, study.feature_sets[0])
    repeats = study.settings.repeats
    caption = "Classifiers compared. Thin bars are 95 % bootstrap intervals over people"
    caption += ", and thick ones the standard deviation over repeats" * (repeats > 1)
    caption += ". Dotted lines are chance; for accuracy, the largest class's share."
    caption += f" Against {_title(base)}, a dagger marks a paired interval that excludes zero"
    caption += ", and a star p < 0.001 in a Mann-Whitney test over repeats" * (repeats >= FEWEST_FOR_STARS) + "."
    return _comparison(
        study, results, "classifiers", metrics[metrics["features"] == base.features], "classifier", caption
    )


def feature_sets(study: Study, results: Results) -> Figure | None:
    base = reference(study.settings, study.feature_sets[0])
    table = pd.concat(of(results.tables["metrics"], base._replace(features=name)) for name in study.feature_sets)
    caption = f"Feature sets compared, with {readable(base.classifier)}. Marks are as above, against the first set."
    return (
        _comparison(study, results, "feature_sets", table, "features", caption) if len(study.feature_sets) > 1 else None
    )


def _each_classifier(study: Study, results: Results) -> list[Experiment]:
    main, first = study.feature_sets[0], study.settings.selection[0]
    shown = [Experiment(name, main, "none" if name == "ensemble" else first) for name in study.settings.classifiers]
    return list(dict.fromkeys([results.headline, *(e for e in shown if e.classifier != results.headline.classifier)]))


def _title(experiment: Experiment) -> str:
    return readable(experiment.classifier) + " with selection" * (experiment.selection == "sparse")


def _confusions(study: Study, results: Results, name: str, titles: dict[Experiment, str], caption: str) -> Figure:
    classes, table = study.cohort.classes, results.tables["confusion"]
    side = max(1.2 + 0.36 * len(classes), 2.3) * (1.2 if len(titles) == 1 else 1)
    canvas, axes = panels(len(titles), side, side, max(int(10.5 / side), 1))
    for axis, (experiment, title) in zip(axes, titles.items(), strict=True):
        share, sd = (
            of(table, experiment)[column].to_numpy().reshape(len(classes), -1) for column in ("share", "share_sd")
        )
        axis.imshow(share, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for (row, column), value in np.ndenumerate(share):
            if value >= 0.005:
                text = f"{100 * value:.0f}" + (
                    f"\n±{100 * sd[row, column]:.0f}" if np.isfinite(sd[row, column]) else ""
                )
                axis.text(
                    column,
                    row,
                    text,
                    ha="center",
                    va="center",
                    fontsize=7.5,
                    color="white" if value > 0.55 else "black",
                    in_layout=False,
                )
        names = [short(one, 12) for one in classes]
        axis.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
        axis.set_yticks(range(len(names)), names)
        axis.set(title=title, xlabel="Predicted", ylabel="True")
        axis.spines[:].set_visible(False)
    return Figure(name, caption, canvas, pd.concat(of(table, experiment) for experiment in titles))


def confusions(study: Study, results: Results) -> list[Figure]:
    note = f"Percent of each true class{_with_spread(study)}."
    first, *others = _each_classifier(study, results)
    sets = {reference(study.settings, name): readable(name) for name in study.feature_sets}
    wanted = [
        ("confusion", {first: _title(first)}, f"Where the model goes wrong. {note}"),
        ("confusion_classifiers", {e: _title(e) for e in others}, f"The other classifiers. {note}"),
        ("confusion_feature_sets", sets if len(sets) > 1 else {}, f"Each feature set. {note}"),
    ]
    return [_confusions(study, results, *one) for one in wanted if one[1]]


def per_class(study: Study, results: Results) -> Figure:
    shown, colours = _each_classifier(study, results), class_colours(study.cohort.classes)
    table = pd.concat(of(results.tables["per_class"], experiment) for experiment in shown)
    canvas, axes = panels(3, 3.2, 1.3 + len(shown) * max(0.07 * len(colours), 0.3), sharey=True)
    for axis, metric in zip(axes, ("precision", "recall", "f1"), strict=True):
        for k, (name, colour) in enumerate(colours.items()):
            part = table[(table["metric"] == metric) & (table["class"] == name)]
            y = np.arange(len(shown)) + 0.8 * ((k + 0.5) / len(colours) - 0.5)
            axis.barh(
                y, part["mean"], 0.8 / len(colours), xerr=part["sd"].fillna(0), color=colour, error_kw={"lw": 0.6}
            )
        axis.set_xlim(0, 1)
        _frame(axis, [readable(e.classifier) for e in shown], readable(metric), None)
    canvas.legend(axes[0].containers[1::2], map(short, colours), loc="outside upper center", ncols=6)
    return Figure("per_class", f"Precision, recall and F1 of each class{_with_spread(study)}.", canvas, table)


def roc(study: Study, results: Results) -> Figure:
    table, colours = results.tables["roc"], class_colours(study.cohort.classes)
    canvas, (axis,) = panels(1, 4.5 + 0.075 * max(len(short(name)) for name in ("Class", *colours)), 3.5)
    curves = list(table.groupby("class", sort=False))
    lines = [
        axis.plot(part["false_positive_rate"], part["sensitivity"], color=colours[name], clip_on=False)[0]
        for name, part in curves
    ]
    axis.plot([0, 1], [0, 1], ":", color="#999999")
    axis.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=(0, 1), ylim=(0, 1))
    canvas.legend(
        lines,
        [f"{short(name)} ({part['auc'].iloc[0]:.2f})" for name, part in curves],
        loc="outside right center",
        title="Class (area)",
    )
    return Figure("roc", "Each class against the rest.", canvas, table)


def calibration(results: Results) -> Figure:
    table = results.tables["calibration"].dropna()
    canvas, (axis,) = panels(1, 3.8, 3.5)
    axis.plot([0, 1], [0, 1], ":", color="#999999")
    axis.scatter(
        table["confidence"], table["accuracy"], 15 + 400 * table["share"], color=PALETTE[0], alpha=0.8, clip_on=False
    )
    axis.set(xlabel="Stated probability", ylabel="Share correct", xlim=(0, 1), ylim=(0, 1), aspect=1)
    error = (table["share"] * (table["confidence"] - table["accuracy"]).abs()).sum()
    return Figure(
        "calibration",
        "Calibration of the leading class; larger dots hold more people. "
        f"The mean gap is {error:.2f}, which small cohorts inflate.",
        canvas,
        table,
    )


def confounds(study: Study, results: Results) -> Figure | None:
    if "confounds" not in results.tables:
        return None
    own = (
        of(results.tables["metrics"], results.headline)
        .query("metric == 'balanced_accuracy'")
        .assign(predictor="the_model")
    )
    table = pd.concat([results.tables["confounds"], own[results.tables["confounds"].columns]])
    canvas, (axis,) = panels(1, 5.5, 1 + 0.3 * len(table))
    for y, row in enumerate(table.itertuples()):
        _interval(axis, row, y, PALETTE[0] if row.predictor == "the_model" else _INK["none"])
    _frame(axis, [readable(name) for name in table["predictor"]], "Balanced accuracy", 1 / len(study.cohort.classes))
    caption = "What each confound predicts alone, in the same folds. "
    caption += "The nearer one is to the model, the less the measurements add."
    return Figure("confounds", caption, canvas, table)


def loss_curves(results: Results) -> Figure | None:
    if "loss_curves" not in results.tables:
        return None
    table = results.tables["loss_curves"]
    canvas, (axis,) = panels(1, 5.5, 3)
    for _, part in list(table.groupby("split"))[:50]:
        lines = [
            axis.plot(part["epoch"], part[f"{kind}_loss"], color=colour, lw=0.8, alpha=0.6)[0]
            for kind, colour in (("training", "#222222"), ("validation", PALETTE[4]))
        ]
    axis.legend(lines, ["Training, with dropout", "Validation"])
    axis.set(xlabel="Epoch", ylabel="Cross-entropy", ylim=(0, None))
    return Figure(
        "dnn_loss", "The DNN's loss in each fold. It keeps the weights of its best validation epoch.", canvas, table
    )
