"""The cohort's report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from neuroddx.atlases.choice import AtlasChoice
from neuroddx.config.settings import Settings
from neuroddx.core.geometry import Array
from neuroddx.evaluation.audits.confounds import uncorrectable_scanners
from neuroddx.evaluation.results import Results
from neuroddx.evaluation.study import Study
from neuroddx.features.cohort import columns_of
from neuroddx.features.scanner_regression import FEWEST_SCANS
from neuroddx.report.cohort import feature_figures, score_figures
from neuroddx.report.figure import Figure
from neuroddx.report.pages import Picture, photo_uri, render

GALLERY = 24


@dataclass(frozen=True)
class Imaging:
    scans: pd.DataFrame  # name, label, status, reason, margin and overlay of every row
    versions: Mapping[str, str]
    atlases: AtlasChoice


def evaluation_figures(study: Study, results: Results, values: Array) -> list[Figure | None]:
    return [
        score_figures.classifiers(study, results),
        score_figures.feature_sets(study, results),
        *score_figures.confusions(study, results),
        score_figures.per_class(study, results),
        score_figures.roc(study, results),
        score_figures.calibration(results),
        score_figures.confounds(study, results),
        score_figures.loss_curves(results),
        feature_figures.ages(study),
        feature_figures.selection(study, results),
        *feature_figures.top_features(study, results, values),
        *feature_figures.lime(study, results),
    ]


def _score_rows(metrics: pd.DataFrame) -> list[dict[str, Any]]:
    groups = metrics.groupby(["classifier", "features", "selection"], sort=False)
    return [{"key": key, "scores": part.set_index("metric").to_dict("index")} for key, part in groups]


def cohort_page(
    study: Study, results: Results, settings: Settings, remarks: Sequence[str], pictures: Mapping[str, Picture],
    imaging: Imaging | None = None, left_out: Sequence[tuple[str, str]] = (),
) -> str:  # fmt: skip
    """`left_out` names a table's unused columns, each with the reason."""
    rows, cohort = _score_rows(results.tables["metrics"]), study.cohort
    headline = next(row for row in rows if row["key"] == results.headline[:3])
    scans = imaging.scans if imaging else pd.DataFrame(columns=["status", "margin", "overlay"])
    worst = scans.dropna(subset="overlay").sort_values("margin", kind="stable")
    worst = worst.sort_values("status", key=lambda status: status == "ok", kind="stable").head(GALLERY)
    small = ("demographics", "demographic_tests", "scanners", "missing_inputs", "confounds")
    return render(
        "cohort.html",
        settings=settings,
        evaluation=study.settings,
        remarks=remarks,
        simulated=settings.simulate is not None,
        classes=cohort.classes,
        people=len(set(cohort.person[cohort.labels >= 0])),
        rows=rows,
        headline=headline,
        best=max(rows, key=lambda row: row["scores"]["balanced_accuracy"]["mean"]),
        features=[study.features[k] for k in columns_of(study.features, study.feature_sets[0])],
        regions=study.regions,
        tables={name: results.tables[name].to_dict("records") if name in results.tables else [] for name in small},
        scanner_count=len(study.scanners),
        scanner_notes=uncorrectable_scanners(cohort, FEWEST_SCANS),
        pictures=pictures,
        imaging=imaging,
        failed=scans[scans["status"] == "failed"].to_dict("records"),
        flagged=scans[scans["status"] == "flagged"].to_dict("records"),
        gallery=[row | {"uri": photo_uri(row["overlay"], 1000)} for row in worst.to_dict("records")],
        left_out=left_out,
    )
