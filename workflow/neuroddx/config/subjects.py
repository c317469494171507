"""The subject table, read into rows and checked as a whole."""

import difflib
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from neuroddx.config.load import Config, schema
from neuroddx.io.files import fingerprint
from neuroddx.io.tables import Table, is_missing, plain
from neuroddx.io.values import categories, category_key, numbers, sexes

type Row = dict[str, Any]  # the schema's columns that are filled, and key, line, label and cognitive
CSF_COLUMNS = ("abeta42", "ttau", "ptau")
PATH_COLUMNS = ("t1", "flair", "brain_mask")
_ANSWERS = dict.fromkeys(("1", "true", "yes", "y", "x"), True) | dict.fromkeys(("0", "false", "no", "n"), False)


def _entity(prefix: str, text: str) -> str:
    """A BIDS label holds only letters and digits."""
    letters = re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", text.removeprefix(f"{prefix}-")))
    foreign = any(c.isalnum() and not unicodedata.normalize("NFKD", c)[0].isascii() for c in text)
    return f"{prefix}-{letters if 0 < len(letters) <= 60 and not foreign else letters[:40] + fingerprint(text)[:8]}"


def scan_key(participant: str, session: str = "") -> str:
    return _entity("sub", participant) + (f"_{_entity('ses', session)}" if session else "")


def column_of(table: Table, name: str) -> int | None:
    spellings = [name, *schema("subjects")["properties"][name].get("x-also", [])]
    return next((found for spelling in spellings if (found := table.find(spelling)) is not None), None)


def _column(table: Table, name: str, rule: Config, folder: Path) -> tuple[Sequence[Any], list[str]]:
    """A column's values, with None or NaN where it has none."""
    column = column_of(table, name)
    if column is None:
        return [None] * len(table.rows), []
    cells = table.cells(column)
    if name == "participant_id":
        return [cell or None for cell in cells], []
    cells = ["" if is_missing(cell) else cell for cell in cells]
    if name == "sex":
        return sexes(table, column)
    if name in PATH_COLUMNS:
        return [str(folder / Path(cell.replace("\\", "/")).expanduser()) if cell else None for cell in cells], []
    if rule["type"] == "boolean":
        answers = [_ANSWERS.get(category_key(cell or "no")) for cell in cells]
        return answers, [
            f"{table.where(k, column)}: {cells[k]!r} is not yes or no"
            for k, answer in enumerate(answers)
            if answer is None
        ]
    if rule["type"] == "number":
        values, problems = numbers(table, column, rule["x-unit"])
        low, high = rule["minimum"], rule.get("maximum", math.inf)
        return values, problems + [
            f"{table.where(k, column)}: {v:g} is not between {low} and {high}"
            for k, v in enumerate(values)
            if v < low or v > high
        ]
    return [cell or None for cell in (categories(cells) if name == "scanner" else cells)], []


def _clashes(table: Table, rows: list[Row]) -> Iterator[str]:
    def groups(pairs: Iterator[tuple[Any, Row]]) -> list[list[Row]]:
        found = defaultdict(list)
        for key, row in pairs:
            found[key].append(row)
        return [group for group in found.values() if len(group) > 1]

    def lines(group: list[Row]) -> str:
        return f"{table.name}, rows {' and '.join(str(row['line']) for row in group[:6])}"

    for group in groups((row["key"].casefold(), row) for row in rows):
        if len({(row["participant_id"], row.get("session")) for row in group}) == 1:
            name = group[0]["participant_id"]
            yield f"{lines(group)}: {name} is listed more than once; give each scan its own session"
        else:
            yield f"{lines(group)}: different IDs or sessions would share the folder {group[0]['key']}"
    for group in groups((row["key"].casefold().partition("_")[0], row) for row in rows):
        if len({row["participant_id"] for row in group}) > 1 and len({row["key"].casefold() for row in group}) > 1:
            yield f"{lines(group)}: different IDs would share the folder {group[0]['key'].partition('_')[0]}"
    for group in groups(
        (Path(row[name]).resolve(), row)
        for row in rows
        for name in ("t1", "flair")
        if name in row and not row.get("exclude")
    ):
        yield f"{lines(group)}: one scan is given more than once"


def _near_misses(table: Table, used: Sequence[str]) -> Iterator[str]:
    """A misspelt optional column would otherwise be ignored in silence."""
    absent = [plain(name) for name in schema("subjects")["properties"] if column_of(table, name) is None]
    for heading in set(table.columns) - set(used):
        for close in difflib.get_close_matches(plain(heading), absent, 1, 0.78):
            yield f"{table.name}: the column {heading!r} is not used; if it means {close}, rename it"


def read_subjects(table: Table, folder: Path, config: Config) -> tuple[list[Row], list[str], list[str]]:
    """The rows, the problems that stop a run, and remarks that do not."""
    rules, training = schema("subjects"), "model" not in config
    columns: dict[str, Sequence[Any]] = {}
    wanted = [name for name in rules["required"] if column_of(table, name) is None]
    wanted += [
        name for name in [config["label"], *config["features"]["cognitive"]] * training if table.find(name) is None
    ]
    problems = [table.lacks(name) for name in wanted]
    for name, rule in rules["properties"].items():
        columns[name], found = _column(table, name, rule, folder)
        problems += found
    scores = {name: numbers(table, table.find(name)) for name in config["features"]["cognitive"] * training}
    problems += [problem for _, found in scores.values() for problem in found]
    label = table.find(config["label"]) if training else None
    rows = []
    for k, name in enumerate(categories(table.cells(label))):
        row = {
            column: value for column, values in columns.items() if (value := values[k]) is not None and value == value
        }
        needed = ["participant_id"] if row.get("exclude") else rules["required"]
        problems += [
            f"{table.name}, row {table.lines[k]}: {column} is empty"
            for column in needed
            if column not in row and column not in wanted
        ]
        if "participant_id" in row:
            cognitive = {score: None if math.isnan(values[k]) else values[k] for score, (values, _) in scores.items()}
            rows.append(
                row
                | {
                    "key": scan_key(row["participant_id"], row.get("session", "")),
                    "line": table.lines[k],
                    "label": name,
                    "cognitive": cognitive,
                }
            )
    known = [table.columns[c] for name in rules["properties"] if (c := column_of(table, name)) is not None]
    return rows, problems + list(_clashes(table, rows)), sorted(_near_misses(table, [*known, config["label"], *scores]))


def scanner_of(row: Row, regression: str) -> str:
    tesla = row.get("field_strength")
    if regression == "one_tesla":
        return "" if tesla is None else "1 T" if tesla == 1 else "other"
    return str(row.get("scanner") or ("" if tesla is None else f"{tesla:g} T"))


def settle_classes(config: Config, labels: Sequence[str], people: Sequence[Any]) -> tuple[list[str], list[str]]:
    """Fit the config to the classes, in place: their spelling, and the number of folds. Gives problems and remarks."""
    first = dict(reversed([(person, label) for person, label in zip(people, labels, strict=True) if label]))
    sizes, evaluation = Counter(dict.fromkeys(filter(None, labels), 0)), config["evaluation"]
    sizes.update(first.values())
    if len(sizes) < 2:
        found = f"only the class {next(iter(sizes))}" if sizes else "no labels"
        return [f"the column {config['label']} has {found}; two classes are needed"], []
    if len(sizes) > 50:
        found = f"{len(sizes)} different values, and the limit is 50 classes"
        return [f"the column {config['label']} has {found}; is it a number or an ID?"], []
    problems = [
        f"the class {name} has only {size} person; it needs two, so merge it or clear its label"
        for name, size in sizes.items()
        if size < 2
    ]
    spelling, listed = {category_key(name): name for name in sizes}, ", ".join(sorted(sizes))
    for role, name in config["classes"].items():
        config["classes"][role] = spelling.get(category_key(name), name)
        problems += [f"config: classes.{role} is {name}, but the classes are {listed}"] * (
            category_key(name) not in spelling
        )
    if isinstance(evaluation["priors"], dict):
        evaluation["priors"] = {
            spelling.get(category_key(name), name): value for name, value in evaluation["priors"].items()
        }
        problems += [f"config: evaluation.priors needs a number for each of {listed}"] * (
            set(evaluation["priors"]) != set(sizes)
        )
    smallest, size = sizes.most_common()[-1]
    if problems or size >= evaluation["folds"]:
        return problems, []
    asked, evaluation["folds"] = evaluation["folds"], size
    return [], [f"Using {size} folds in place of {asked}, because the class {smallest} has only {size} people."]
