"""The cohort's report: which figures it has, and the values that its templates show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from neuroddx.atlases.choice import AtlasChoice
from neuroddx.config.settings import Settings
from neuroddx.core.geometry import Array
from neuroddx.evaluation.audits.confounds import uncorrectable_scanners
from neuroddx.evaluation.results import Results
from neuroddx.evaluation.search import SEARCH_SPACES
from neuroddx.evaluation.study import Study
from neuroddx.features.cohort import columns_of
from neuroddx.features.scanner_regression import FEWEST_SCANS
from neuroddx.report.cohort import tables
from neuroddx.report.cohort.figures import classes, comparisons, curves, distributions, importance
from neuroddx.report.cohort.quality import summarise_quality
from neuroddx.report.figure import ReportFigure
from neuroddx.report.pages import EmbeddedFigure, render

P_VALUE_DECIMALS = 4


@dataclass(frozen=True)
class Imaging:
    """What the report needs of a study with scans. A study of a table has none."""

    scans: pd.DataFrame  # a row for each scan: name, label, status, reason, QC margin, and the overlay's path
    versions: Mapping[str, str]  # of the libraries that were used
    atlases: AtlasChoice


@dataclass(frozen=True)
class StudyDesign:
    """What the opening lines and the methods paragraph need, besides the settings."""

    people: int  # with a label
    classes: int
    scanners: int
    feature_names: list[str]  # of the main feature set
    t1_regions: int
    flair_regions: int
    tuned_classifiers: list[str]  # those that had a Bayesian search

    @property
    def chance(self) -> float:
        """The balanced accuracy of guessing."""
        return 1 / self.classes


def evaluation_figures(study: Study, results: Results, values: Array) -> list[ReportFigure | None]:
    """The figures that need no scans, with None for any that does not apply.

    `values` is shaped (cohort rows, study features).
    """
    return [
        comparisons.classifiers(study, results),
        comparisons.feature_sets(study, results),
        *classes.confusion_matrices(study, results),
        classes.per_class_scores(study, results),
        curves.roc(study, results),
        curves.calibration(results),
        comparisons.confounds(study, results),
        curves.loss_curves(results),
        distributions.age_and_sex(study),
        importance.selection_frequencies(study, results),
        *distributions.top_features(study, results, values),
        *importance.lime_weights(study, results),
    ]


def _study_design(study: Study) -> StudyDesign:
    cohort = study.cohort
    main_columns = columns_of(study.features, study.feature_sets[0])
    flair_regions = sum(region.modality == "flair" for region in study.regions)
    tuned_classifiers = []
    if study.settings.search_steps:
        tuned_classifiers = [name for name in study.settings.classifiers if name in SEARCH_SPACES]
    return StudyDesign(
        people=len(set(cohort.person[cohort.labels >= 0])),
        classes=len(cohort.classes),
        scanners=len(study.scanners),
        feature_names=[study.features[column].name for column in main_columns],
        t1_regions=len(study.regions) - flair_regions,
        flair_regions=flair_regions,
        tuned_classifiers=tuned_classifiers,
    )


def _columns_by_reason(left_out: Sequence[tuple[str, str]]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for column, reason in left_out:
        columns.setdefault(reason, []).append(column)
    return columns


def cohort_page(
    study: Study,
    results: Results,
    settings: Settings,
    remarks: Sequence[str],
    figures: Mapping[str, EmbeddedFigure],
    imaging: Imaging | None = None,
    left_out: Sequence[tuple[str, str]] = (),
) -> str:
    """The report as HTML. `left_out` names the columns of a table that were not used, each with the reason."""
    experiments = tables.experiment_scores(results)
    return render(
        "cohort/page.html",
        settings=settings,
        evaluation=study.settings,
        simulated=settings.simulate is not None,
        remarks=remarks,
        design=_study_design(study),
        experiments=experiments,
        headline=next(scores for scores in experiments if scores.experiment == results.headline),
        best=max(experiments, key=lambda scores: scores.balanced_accuracy.mean),
        missing_inputs=tables.missing_input_scores(results),
        best_confound_score=tables.best_confound_score(results),
        scanner_warnings=uncorrectable_scanners(study.cohort, FEWEST_SCANS),
        scanner_scores=tables.text_table(results, "scanners"),
        demographics=tables.demographics_table(results),
        demographic_tests=tables.text_table(results, "demographic_tests", P_VALUE_DECIMALS),
        figures=figures,
        lime_figures=[name for name in figures if name.startswith("lime_")],
        imaging=imaging,
        quality=summarise_quality(imaging.scans) if imaging else None,
        unused_columns=_columns_by_reason(left_out),
    )
