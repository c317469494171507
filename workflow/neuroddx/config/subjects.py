"""Read a subject table into rows, and check it as a whole."""

import difflib
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from neuroddx.config.columns import COLUMNS, find_column
from neuroddx.config.rows import SubjectRow, scan_key
from neuroddx.config.settings import Settings
from neuroddx.io.tables import Table, is_missing, normalise_name
from neuroddx.io.values import category_key, parse_categories, parse_numbers, parse_sexes

YES = ("1", "true", "yes", "y", "x")
NO = ("", "0", "false", "no", "n")
MISSPELLING_SIMILARITY = 0.78  # difflib's ratio, from which a heading is taken for a slip
MOST_ROWS_NAMED = 6

type Cell = str | float | bool | Path | None


@dataclass(frozen=True)
class Subjects:
    rows: list[SubjectRow]
    problems: list[str]  # which stop a run
    remarks: list[str]  # which do not


def _known(values: Iterable[float]) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values]


def _read_numbers(table: Table, position: int, name: str) -> tuple[Sequence[Cell], list[str]]:
    column = COLUMNS[name]
    values, problems = parse_numbers(table, position, column.unit)
    for row, value in enumerate(values):
        if value < column.minimum or value > column.maximum:
            limits = f"{column.minimum} and {column.maximum}"
            problems.append(f"{table.where(row, position)}: {value:g} is not between {limits}")
    return _known(values), problems


def _read_column(table: Table, position: int, name: str, folder: Path) -> tuple[Sequence[Cell], list[str]]:
    """A column's values, with None where a cell is empty, and its problems. Paths are relative to `folder`."""
    kind = COLUMNS[name].kind
    if kind == "id":  # where even `NA` is a name
        return [cell or None for cell in table.cells(position)], []
    if kind == "number":
        return _read_numbers(table, position, name)
    if kind == "sex":
        values, problems = parse_sexes(table, position)
        return _known(values), problems
    cells = ["" if is_missing(cell) else cell for cell in table.cells(position)]
    if kind == "path":
        return [folder / Path(cell.replace("\\", "/")).expanduser() if cell else None for cell in cells], []
    if kind == "yes or no":
        problems = [
            f"{table.where(row, position)}: {cell!r} is not yes or no"
            for row, cell in enumerate(cells)
            if category_key(cell) not in YES + NO
        ]
        return [category_key(cell) in YES for cell in cells], problems
    if kind == "category":
        cells = parse_categories(cells)
    return [cell or None for cell in cells], []


def _sharing(keyed_rows: Iterable[tuple[Hashable, SubjectRow]]) -> list[list[SubjectRow]]:
    """Each group of two or more rows with one key."""
    groups = defaultdict(list)
    for key, row in keyed_rows:
        groups[key].append(row)
    return [group for group in groups.values() if len(group) > 1]


def _clashes(table: Table, rows: list[SubjectRow]) -> Iterator[str]:
    """Rows that would share a folder, also on a file system that ignores case, or that share a scan."""

    def place(group: list[SubjectRow]) -> str:
        return f"{table.name}, rows {' and '.join(str(row.line) for row in group[:MOST_ROWS_NAMED])}"

    for group in _sharing((row.key.casefold(), row) for row in rows):
        if len({(row.participant_id, row.session) for row in group}) == 1:
            name = group[0].participant_id
            yield f"{place(group)}: {name} is listed more than once; give each scan its own session"
        else:
            yield f"{place(group)}: different IDs or sessions would share the folder {group[0].key}"
    for group in _sharing((row.key.casefold().partition("_")[0], row) for row in rows):
        if len({row.participant_id for row in group}) > 1 and len({row.key.casefold() for row in group}) > 1:
            yield f"{place(group)}: different IDs would share the folder {group[0].key.partition('_')[0]}"
    scans = ((path.resolve(), row) for row in rows if not row.exclude for path in (row.t1, row.flair) if path)
    for group in _sharing(scans):
        yield f"{place(group)}: one scan is given more than once"


def _misspelt_headings(table: Table, named_in_config: Sequence[str]) -> Iterator[str]:
    """A misspelt optional column would otherwise be ignored in silence."""
    positions = {name: find_column(table, name) for name in COLUMNS}
    absent = [normalise_name(name) for name, position in positions.items() if position is None]
    used = [table.columns[position] for position in positions.values() if position is not None]
    for heading in sorted(set(table.columns) - {*used, *named_in_config}):
        for close in difflib.get_close_matches(normalise_name(heading), absent, n=1, cutoff=MISSPELLING_SIMILARITY):
            yield f"{table.name}: the column {heading!r} is not used; if it means {close}, rename it"


def read_subjects(table: Table, folder: Path, settings: Settings) -> Subjects:
    """With a saved model in the settings, no label and no cognitive score is read."""
    training = settings.model is None
    named_in_config = [settings.label, *settings.features.cognitive] if training else []
    problems = [table.missing_column_message(name) for name in named_in_config if table.find(name) is None]
    columns: dict[str, Sequence[Cell]] = {}
    for name, column in COLUMNS.items():
        position = find_column(table, name)
        if position is not None:
            columns[name], column_problems = _read_column(table, position, name, folder)
            problems += column_problems
        elif column.required:
            problems.append(table.missing_column_message(name))
    scores = {}
    for name in named_in_config[1:]:
        values, column_problems = parse_numbers(table, table.find(name))
        scores[name] = _known(values)
        problems += column_problems
    labels = parse_categories(table.cells(table.find(settings.label) if training else None))

    rows = []
    for k, line in enumerate(table.lines):
        cells = {name: values[k] for name, values in columns.items()}
        for name in ("participant_id",) if cells.get("exclude") else ("participant_id", "t1"):
            if name in cells and cells[name] is None:
                problems.append(f"{table.name}, row {line}: {name} is empty")
        if cells.get("participant_id"):
            key = scan_key(str(cells["participant_id"]), str(cells.get("session") or ""))
            cognitive = {name: values[k] for name, values in scores.items()}
            rows.append(
                SubjectRow.model_validate(
                    {**cells, "key": key, "line": line, "label": labels[k], "cognitive": cognitive}
                )
            )
    problems += _clashes(table, rows)
    return Subjects(rows, problems, list(_misspelt_headings(table, [settings.label, *scores])))
