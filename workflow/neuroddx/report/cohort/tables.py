"""The results that the cohort's page shows as text and tables, as typed values for its templates."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from neuroddx.evaluation.experiments import SHAREABLE, Experiment
from neuroddx.evaluation.results import Results
from neuroddx.report.cohort.experiments import EXPERIMENT_COLUMNS, experiment_title
from neuroddx.report.names import display_name
from neuroddx.report.pages import format_number


@dataclass(frozen=True)
class Score:
    mean: float
    sd: float | None  # over repeats; None with only one
    ci_low: float  # the 95 % bootstrap interval
    ci_high: float


@dataclass(frozen=True)
class ExperimentScores:
    experiment: Experiment
    scores: dict[str, Score]  # by metric

    @property
    def title(self) -> str:
        return experiment_title(self.experiment)

    @property
    def balanced_accuracy(self) -> Score:
        return self.scores["balanced_accuracy"]


@dataclass(frozen=True)
class MissingInputScore:
    """A saved model's balanced accuracy when an input is withheld."""

    model: str
    missing_input: str
    score: Score


@dataclass(frozen=True)
class TextTable:
    """A table whose cells are ready to print."""

    headings: list[str]
    is_numeric: list[bool]  # for each column; numbers are aligned right
    rows: list[list[str]]


def _score(row: Mapping[str, float]) -> Score:
    sd = None if math.isnan(row["sd"]) else row["sd"]
    return Score(row["mean"], sd, row["ci_low"], row["ci_high"])


def experiment_scores(results: Results) -> list[ExperimentScores]:
    """Every experiment's scores, in the order in which they ran."""
    experiments = []
    for key, rows in results.tables["metrics"].groupby(EXPERIMENT_COLUMNS, sort=False):
        scores = {row["metric"]: _score(row) for row in rows.to_dict("records")}
        experiments.append(ExperimentScores(Experiment(*key), scores))
    return experiments


def missing_input_scores(results: Results) -> list[MissingInputScore]:
    """Empty if no input could be withheld."""
    table = results.tables.get("missing_inputs")
    if table is None or (table["without"] == "nothing").all():
        return []
    scores = []
    for row in table.to_dict("records"):
        model = "Shareable" if row["features"] == SHAREABLE.features else "Full"
        scores.append(MissingInputScore(model, display_name(row["without"]), _score(row)))
    return scores


def best_confound_score(results: Results) -> float | None:
    """The highest balanced accuracy that confounds reach alone, or None if none varies in this cohort."""
    if "confounds" not in results.tables:
        return None
    return float(results.tables["confounds"]["mean"].max())


def text_table(results: Results, name: str, decimals: int = 2) -> TextTable | None:
    """One of the results' tables as it is, or None if it has no rows."""
    if name not in results.tables:
        return None
    records = results.tables[name].to_dict("records")
    rows = []
    for record in records:
        rows.append([format_number(value, decimals) for value in record.values()])
    return TextTable(
        headings=[display_name(column) for column in records[0]],
        is_numeric=[not isinstance(value, str) for value in records[0].values()],
        rows=rows,
    )


def demographics_table(results: Results) -> TextTable:
    """A column for each class, and a row for each count or mean ± standard deviation."""
    table = results.tables["demographics"]
    rows = []
    for column in table.columns:
        if column == "class" or column.endswith("_sd"):
            continue
        variable = column.removesuffix("_mean")
        cells = [format_number(value, decimals=1) for value in table[column]]
        if column.endswith("_mean"):
            sds = [format_number(value, decimals=1) for value in table[f"{variable}_sd"]]
            cells = [f"{mean} ± {sd}" for mean, sd in zip(cells, sds, strict=True)]
        rows.append([display_name(variable), *cells])
    return TextTable(headings=["", *table["class"]], is_numeric=[False] + [True] * len(table), rows=rows)
