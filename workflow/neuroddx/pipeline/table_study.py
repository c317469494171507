"""Any table as a study: which columns are features, and which are left out and why."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from neuroddx.config.load import Config
from neuroddx.config.subjects import column_of, settle_classes
from neuroddx.core.geometry import Array
from neuroddx.errors import InputError
from neuroddx.evaluation.study import Study
from neuroddx.features.cohort import Cohort, Feature
from neuroddx.io.tables import Table, is_missing, plain
from neuroddx.io.values import categories, category_key, numbers, sexes

MOST_LEVELS = 30
_OUR_GRADING = re.compile(r"grade[\W_](t1|flair)[\W_]", re.IGNORECASE)
_FREESURFER_ID = re.compile(r"Measure:\w+|[lr]h\.\w+(\.\w+)+")
LEAK = "they are whole-cohort gradings, which were made with every row's label and would leak it into the test folds"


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
    identities: pd.DataFrame
    left_out: list[tuple[str, str]]
    remarks: list[str]


def _matching(table: Table, patterns: Sequence[str]) -> set[int]:
    found: set[int] = set()
    for pattern in (part for given in patterns for part in ([given] if given in table.columns else given.split(","))):
        matches = {k for k, name in enumerate(table.columns) if fnmatchcase(name.casefold(), pattern.casefold())}
        found |= matches if matches and pattern not in table.columns else {table.require(pattern)}
    return found


def _encoded(table: Table, column: int) -> dict[str, Array] | str:
    """A column as one or more features, or the reason why it is none."""
    name, cells = table.columns[column], table.cells(column)
    values, problems = numbers(table, column, "%")
    if not problems:
        known = np.array(values)[np.isfinite(values)]
        if len(known) == len(cells) > 20 and (np.diff(known) == 1).all():
            return "they only number the rows"
        return {name: np.array(values)} if known.size and np.ptp(known) else "they are constant or empty"
    filled = sum(not is_missing(cell) for cell in cells)
    mostly_numbers = len(problems) < filled / 2 and len({value for value in values if np.isfinite(value)}) > 2
    if mostly_numbers or "mark" in problems[0].rpartition("'")[2]:
        raise InputError("\n".join(problems[:10]))
    levels = np.array(categories(cells))
    names = sorted(set(levels) - {""})
    if not 1 < len(names) <= min(MOST_LEVELS, max(filled // 2, 2)):
        return "they are constant or empty" if len(names) < 2 else "they are text with too many different values"
    return {f"{name}={level}": np.where(levels == "", np.nan, levels == level) for level in names[len(names) == 2 :]}


def _id_column(table: Table, columns: Columns) -> int | None:
    if columns.id:
        return table.require(columns.id)
    if _FREESURFER_ID.fullmatch(table.columns[0]):
        return 0
    usual = column_of(table, "participant_id")
    return (
        usual
        if usual is not None
        else next(
            (k for k, name in enumerate(table.columns) if plain(name) in ("subid", "patientid", "ptid", "rid")), None
        )
    )


def _covariate(table: Table, name: str, label: int) -> Array:
    """Age or sex, for the audit and the scanner regression; unknown if it cannot be read."""
    column = column_of(table, name)
    values, problems = (sexes if name == "sex" else numbers)(table, None if column == label else column)
    return np.full(len(values), np.nan) if problems else np.array(values)


def table_study(table: Table, config: Config, columns: Columns) -> TableStudy:
    label, identity = table.require(config["label"]), _id_column(table, columns)
    scanner, session = table.require(columns.scanner) if columns.scanner else None, column_of(table, "session")
    wanted = _matching(table, columns.features) if columns.features else set(range(len(table.columns))) - {session}
    features: dict[str, Array] = {}
    left_out = [(table.columns[identity], "it identifies the person")] if identity is not None else []
    excluded = _matching(table, columns.exclude)
    for column in sorted(wanted - {label, identity, scanner}):
        name = table.columns[column]
        found = (
            "you excluded them" if column in excluded else LEAK if _OUR_GRADING.match(name) else _encoded(table, column)
        )
        if isinstance(found, str):
            left_out.append((name, found))
        else:
            features |= found
    if not features:
        raise InputError(
            f"{table.name} has no usable feature column"
            + "".join(
                f"; some are left out because {why}" for why in dict.fromkeys(why for _, why in left_out if why == LEAK)
            )
        )
    labels, ids = categories(table.cells(label)), table.cells(identity)
    people = [category_key(name).removeprefix("sub-") if name else row for row, name in enumerate(ids)]
    problems, remarks = settle_classes(config, labels, people)
    if problems:
        raise InputError("\n".join(problems))
    classes = sorted(set(labels) - {""})
    cohort = Cohort(
        values=np.column_stack(list(features.values())),
        features=tuple(Feature(name, "table") for name in features),
        labels=np.array([classes.index(name) if name else -1 for name in labels]),
        classes=tuple(classes),
        person=pd.factorize(np.array(people, object))[0],
        scanner=np.array(categories(table.cells(scanner)), str),
        age=_covariate(table, "age", label),
        sex=_covariate(table, "sex", label),
        head_ml=np.full(len(labels), np.nan),
    )
    remarks += [f"{labels.count('')} rows have no label and are not used."] * ("" in labels)
    identities = pd.DataFrame(({} if identity is None else {"participant_id": ids}) | {"row": table.lines})
    return TableStudy(Study(cohort, config["evaluation"] | {"feature_sets": ["all"]}), identities, left_out, remarks)
