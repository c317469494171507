"""Parse a table's column as numbers, sexes or categories, however people typed them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from neuroddx.io.tables import SAMPLE_ROWS, Table, is_missing

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")  # such as -1.5 or 2e3
_GROUPED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")  # such as 1,234 or 1.234.567
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")
_AMBIGUOUS = "may have a decimal mark or a thousands mark; write it without a thousands mark, with a decimal point"

_SEX_CODES = {
    **dict.fromkeys(("f", "female", "w", "woman"), 1.0),
    **dict.fromkeys(("m", "male", "man"), 0.0),
    **dict.fromkeys(("o", "other", "u", "unknown", "x", "d"), math.nan),
}


def _has_decimal_commas(table: Table) -> bool:
    """Whether any column has a number such as 1,5 near its top."""
    cells = chain.from_iterable(table.rows[:SAMPLE_ROWS])
    return any(_DECIMAL_COMMA.fullmatch(cell) for cell in cells)


def _decimal_mark(cells: Sequence[str], table: Table) -> str | None:
    """A column's decimal mark, "." or ",". None if a cell such as 1,234 could be read either way."""
    marked_cells = [cell for cell in cells if "," in cell or "." in cell]
    # The first cell that can be read only one way decides.
    for cell in marked_cells:
        if _GROUPED_THOUSANDS.fullmatch(cell):
            if cell.count(",") > 1:
                return "."
            if cell.count(".") > 1:
                return ","
        elif _NUMBER.fullmatch(cell.replace(".", "").replace(",", "")):
            return max(",.", key=cell.rfind)  # whichever comes last, as in 1,234.5

    # Otherwise the delimiter does: spreadsheets save with semicolons where the comma is the decimal mark.
    has_commas = any("," in cell for cell in marked_cells)
    if table.delimiter != ";":
        return None if has_commas else "."
    if has_commas:
        return ","
    if marked_cells and _has_decimal_commas(table):
        return None
    return "."


def _with_decimal_point(cell: str, decimal_mark: str) -> str:
    """The cell without thousands marks, and with a point for its decimal mark."""
    thousands_mark = "," if decimal_mark == "." else "."
    # The other mark may also be a decimal mark typed the other way, such as 1,0 in a column of 1.5 and 3.0.
    if thousands_mark in cell:
        whole_part, _, _ = cell.partition(decimal_mark)
        if _GROUPED_THOUSANDS.fullmatch(whole_part):
            cell = cell.replace(thousands_mark, "")
    return cell.replace(",", ".")


def _simple_numbers(cells: Sequence[str]) -> list[float] | None:
    """A fast path for the usual column, whose cells are all empty or read by `float`. None for any other column."""
    if "_" in "".join(cells):  # `float` would read 1_2 as 12
        return None
    try:
        values = [float(cell or "nan") for cell in cells]
    except ValueError:
        return None
    if any(map(math.isinf, values)):
        return [math.nan if math.isinf(value) else value for value in values]
    return values


def _without_decoration(cells: Sequence[str], unit: str) -> list[str]:
    """The cells without a leading < or >, spaces, apostrophes (as in 1'234) or the unit. Missing cells become empty."""
    decoration = re.compile(rf"^[<>≤≥]=?|[\s'’]|(?:{unit})$", re.IGNORECASE)
    stripped_cells = []
    for cell in cells:
        if is_missing(cell):
            stripped_cells.append("")
        else:
            stripped = decoration.sub("", cell).replace("−", "-")
            stripped_cells.append(stripped or cell)  # a lone "<" is a mistake, and must not pass as missing
    return stripped_cells


def parse_numbers(table: Table, column: int | None, unit: str = "") -> tuple[list[float], list[str]]:
    """A column's values, with NaN where missing or unreadable, and a message for each unreadable cell.

    `unit` is a regular expression for what may follow a number. A censored value such as `<200` counts as 200.
    """
    if column is None:
        return [math.nan] * len(table.rows), []
    raw_cells = table.cells(column)
    if table.delimiter != ";":  # with semicolons, 1.234 may have a thousands mark
        simple_values = _simple_numbers(raw_cells)
        if simple_values is not None:
            return simple_values, []

    cells = _without_decoration(raw_cells, unit)
    decimal_mark = _decimal_mark(cells, table)
    values = [math.nan] * len(cells)
    problems = []
    for row, cell in enumerate(cells):
        if not cell:
            continue
        if decimal_mark is None and _GROUPED_THOUSANDS.fullmatch(cell):
            problems.append(f"{table.where(row, column)}: {raw_cells[row]!r} {_AMBIGUOUS}")
            continue
        text = _with_decimal_point(cell, decimal_mark or ",")
        if _NUMBER.fullmatch(text):
            values[row] = float(text)
        else:
            problems.append(f"{table.where(row, column)}: {raw_cells[row]!r} is not a number")
    return values, problems


def parse_sexes(table: Table, column: int | None) -> tuple[list[float], list[str]]:
    """A column as 1 for female, 0 for male and NaN otherwise, and a message for each unreadable cell.

    Numeric codes are refused, since cohorts differ in which number means which sex.
    """
    values = [math.nan] * len(table.rows)
    if column is None:
        return values, []
    problems = []
    for row, cell in enumerate(table.cells(column)):
        spelling = cell.casefold()
        if spelling in _SEX_CODES:
            values[row] = _SEX_CODES[spelling]
        elif not is_missing(cell):
            problems.append(f"{table.where(row, column)}: {spelling!r} is not a sex; write F or M")
    return values, problems


def category_key(cell: str) -> str:
    """What all spellings of a category share. Case, extra spaces and a final full stop are ignored, and 1.0 is 1."""
    text = unicodedata.normalize("NFKC", cell).casefold()
    text = " ".join(text.split()).rstrip(".")
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text)


def parse_categories(cells: Sequence[str]) -> list[str]:
    """Each cell as the commonest spelling of its category, or empty if it is missing."""
    counts = Counter(" ".join(cell.split()) for cell in cells)
    commonest: dict[str, str] = {}
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        commonest.setdefault(category_key(spelling), spelling)

    names = []
    for cell in cells:
        is_negative_result = cell == "-" and "+" in commonest  # in any other column, a dash means missing
        if is_missing(cell) and not is_negative_result:
            names.append("")
        else:
            names.append(commonest[category_key(cell)])
    return names
