"""Any table as a study: which columns are features, and which are left out and why."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from neuroddx.config.classes import fit_to_classes
from neuroddx.config.columns import find_column
from neuroddx.config.settings import Settings
from neuroddx.core.geometry import Array
from neuroddx.errors import InputError
from neuroddx.evaluation.study import Study
from neuroddx.features.cohort import Cohort, Feature
from neuroddx.io.tables import Table, is_missing, normalise_name
from neuroddx.io.values import category_key, parse_categories, parse_numbers, parse_sexes

MOST_LEVELS = 30  # of a text column that is taken for a category
MOST_PROBLEMS_NAMED = 10
SHORTEST_ROW_NUMBERING = 21  # fewer values that rise by one may be measurements
OTHER_ID_HEADINGS = ("subid", "patientid", "ptid", "rid")
OUR_GRADING = re.compile(r"grade[\W_](t1|flair)[\W_]", re.IGNORECASE)
FREESURFER_ID = re.compile(r"Measure:\w+|[lr]h\.\w+(\.\w+)+")

# Why columns are left out.
LEAK = "they are whole-cohort gradings, which were made with every row's label and would leak it into the test folds"
CONSTANT = "they are constant or empty"


@dataclass(frozen=True)
class Columns:
    """What the user said about the columns. `features` and `exclude` take names or patterns such as `left_*`."""

    id: str | None = None
    features: Sequence[str] = ()
    exclude: Sequence[str] = ()
    scanner: str | None = None


@dataclass(frozen=True)
class TableStudy:
    study: Study
    identities: pd.DataFrame  # the columns that name each row in the tables of predictions
    left_out: list[tuple[str, str]]  # a heading, and the reason
    remarks: list[str]


class NotAFeatureError(Exception):
    """A column is left out; the message gives the reason."""


def _matching(table: Table, patterns: Sequence[str]) -> set[int]:
    """The positions of the columns named. An exact heading wins over its reading as a pattern, or as a list."""
    positions = set()
    for given in patterns:
        for pattern in [given] if given in table.columns else given.split(","):
            matches = {k for k, name in enumerate(table.columns) if fnmatchcase(name.casefold(), pattern.casefold())}
            if pattern in table.columns or not matches:
                matches = {table.require(pattern)}
            positions |= matches
    return positions


def _number_feature(name: str, values: Array) -> dict[str, Array]:
    known = values[np.isfinite(values)]
    if len(known) == len(values) >= SHORTEST_ROW_NUMBERING and (np.diff(known) == 1).all():
        raise NotAFeatureError("they only number the rows")
    if not known.size or not np.ptp(known):
        raise NotAFeatureError(CONSTANT)
    return {name: values}


def _category_features(name: str, cells: Sequence[str], filled: int) -> dict[str, Array]:
    """One indicator for each level; of two levels, only the second."""
    column = np.array(parse_categories(cells))
    levels = sorted(set(column) - {""})
    if len(levels) < 2:
        raise NotAFeatureError(CONSTANT)
    if len(levels) > min(MOST_LEVELS, max(filled // 2, 2)):
        raise NotAFeatureError("they are text with too many different values")
    if len(levels) == 2:
        levels = levels[1:]
    return {f"{name}={level}": np.where(column == "", np.nan, column == level) for level in levels}


def _features_of_column(table: Table, position: int) -> dict[str, Array]:
    name, cells = table.columns[position], table.cells(position)
    if OUR_GRADING.match(name):
        raise NotAFeatureError(LEAK)
    values, problems = parse_numbers(table, position, "%")
    if not problems:
        return _number_feature(name, np.array(values))
    filled = sum(not is_missing(cell) for cell in cells)
    mostly_numbers = len(problems) < filled / 2 and len({value for value in values if np.isfinite(value)}) > 2
    ambiguous_mark = "mark" in problems[0].rpartition("'")[2]
    if mostly_numbers or ambiguous_mark:
        raise InputError("\n".join(problems[:MOST_PROBLEMS_NAMED]))
    return _category_features(name, cells, filled)


def _choose_features(
    table: Table, columns: Columns, not_features: set[int | None]
) -> tuple[dict[str, Array], list[tuple[str, str]]]:
    """The features by name, and each column that is left out with the reason."""
    if columns.features:
        wanted = _matching(table, columns.features)
    else:
        wanted = set(range(len(table.columns))) - {find_column(table, "session")}
    excluded = _matching(table, columns.exclude)
    features: dict[str, Array] = {}
    left_out = []
    for position in sorted(wanted - not_features):
        try:
            if position in excluded:
                raise NotAFeatureError("you excluded them")
            features |= _features_of_column(table, position)
        except NotAFeatureError as reason:
            left_out.append((table.columns[position], str(reason)))
    if not features:
        message = f"{table.name} has no usable feature column"
        if any(reason == LEAK for _, reason in left_out):
            message += f"; some are left out because {LEAK}"
        raise InputError(message)
    return features, left_out


def _id_column(table: Table, columns: Columns) -> int | None:
    if columns.id:
        return table.require(columns.id)
    if FREESURFER_ID.fullmatch(table.columns[0]):
        return 0
    usual = find_column(table, "participant_id")
    if usual is not None:
        return usual
    return next((k for k, name in enumerate(table.columns) if normalise_name(name) in OTHER_ID_HEADINGS), None)


def _covariate(table: Table, name: str, label_position: int) -> Array:
    """Age or sex, for the audit of confounds and for scanner regression; NaN if it cannot be read or is the label."""
    position = find_column(table, name)
    if position == label_position:
        position = None
    values, problems = parse_sexes(table, position) if name == "sex" else parse_numbers(table, position)
    return np.full(len(values), np.nan) if problems else np.array(values)


def table_study(table: Table, settings: Settings, columns: Columns) -> TableStudy:
    label_position = table.require(settings.label)
    id_position = _id_column(table, columns)
    scanner_position = table.require(columns.scanner) if columns.scanner else None
    features, left_out = _choose_features(table, columns, {label_position, id_position, scanner_position})
    ids = table.cells(id_position)
    identities = pd.DataFrame({"row": table.lines})
    if id_position is not None:
        left_out.insert(0, (table.columns[id_position], "it identifies the person"))
        identities.insert(0, "participant_id", ids)

    labels = parse_categories(table.cells(label_position))
    # A row with no ID is a person of its own.
    people: list[Hashable] = [category_key(name).removeprefix("sub-") if name else row for row, name in enumerate(ids)]
    fitted = fit_to_classes(settings, labels, people)
    if fitted.problems:
        raise InputError("\n".join(fitted.problems))
    remarks = list(fitted.remarks)
    if "" in labels:
        remarks.append(f"{labels.count('')} rows have no label and are not used.")

    classes = sorted(set(labels) - {""})
    cohort = Cohort(
        values=np.column_stack(list(features.values())),
        features=tuple(Feature(name, "table") for name in features),
        labels=np.array([classes.index(name) if name else -1 for name in labels]),
        classes=tuple(classes),
        person=pd.factorize(np.array(people, object))[0],
        scanner=np.array(parse_categories(table.cells(scanner_position)), str),
        age=_covariate(table, "age", label_position),
        sex=_covariate(table, "sex", label_position),
        head_ml=np.full(len(labels), np.nan),
    )
    evaluation = fitted.settings.evaluation.model_copy(update={"feature_sets": ("all",)})
    return TableStudy(Study(cohort, evaluation), identities, left_out, remarks)
