"""Numbers, sexes and classes as people type them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from neuroddx.io.tables import Table, is_missing

_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_SEXES = dict.fromkeys(("f", "female", "w", "woman"), 1.0) | dict.fromkeys(("m", "male", "man"), 0.0)
_SEXES |= dict.fromkeys(("o", "other", "u", "unknown", "x", "d"), math.nan)


def _decimal_mark(cells: Sequence[str], table: Table) -> str | None:
    """The column's own, if any cell shows it. None where 1,234 could be either."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    for cell in marked:
        if not _GROUPED.fullmatch(cell):
            if _NUMBER.fullmatch(cell.replace(".", "").replace(",", "")):
                return max(",.", key=cell.rfind)
        elif len(re.findall("[.,]", cell)) > 1:
            return "." if "," in cell else ","
    commas = any("," in cell for cell in marked)
    if table.delimiter != ";":
        return None if commas else "."
    decimal_commas = any(re.fullmatch(r"-?\d+,\d+", cell) for row in table.rows[:50] for cell in row)
    return "," if commas else None if marked and decimal_commas else "."


def numbers(table: Table, column: int | None, unit: str = "") -> tuple[list[float], list[str]]:
    """A column's values, NaN where missing, and its problems. `<200` is censored at its limit, as 200."""
    raw = table.cells(column)
    try:  # the usual column, much sooner
        if table.delimiter != ";" and "_" not in "".join(raw):
            return [value if math.isfinite(value := float(cell or "nan")) else math.nan for cell in raw], []
    except ValueError:
        pass
    assert column is not None or not any(raw)
    noise = re.compile(rf"^[<>≤≥]=?|[\s'’]|(?:{unit})$", re.IGNORECASE)
    cells = ["" if is_missing(cell) else noise.sub("", cell).replace("−", "-") or cell for cell in raw]
    mark, values, problems = _decimal_mark(cells, table), [], []
    for row, cell in enumerate(cells):
        other, fault = "," if mark == "." else ".", ""
        if mark is None and _GROUPED.fullmatch(cell):
            fault = (
                "may have a decimal mark or a thousands mark; write it without a thousands mark, with a decimal point"
            )
        elif other in cell and not _GROUPED.fullmatch(cell.partition(mark or ",")[0]):
            cell = cell.replace(",", ".")  # a stray cell typed the other way, such as 1,0 among 1.5
        else:
            cell = cell.replace(other, "").replace(",", ".")
        if cell and not fault and not _NUMBER.fullmatch(cell):
            fault = "is not a number"
        if fault:
            problems.append(f"{table.where(row, column or 0)}: {raw[row]!r} {fault}")
        values.append(float(cell) if cell and not fault else math.nan)
    return values, problems


def sexes(table: Table, column: int | None) -> tuple[list[float], list[str]]:
    """One for female and zero for male. Number codes are refused, since cohorts use them both ways round."""
    cells = ["u" if is_missing(cell) else cell.casefold() for cell in table.cells(column)]
    problems = [
        f"{table.where(k, column or 0)}: {cell!r} is not a sex; write F or M"
        for k, cell in enumerate(cells)
        if cell not in _SEXES
    ]
    return [_SEXES.get(cell, math.nan) for cell in cells], problems


def category_key(cell: str) -> str:
    return re.sub(r"^(\d+)[.,]0+$", r"\1", " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).rstrip("."))


def categories(cells: Sequence[str]) -> list[str]:
    """Spellings that differ only in case or spaces become the commonest one; missing becomes empty."""
    spelling: dict[str, str] = {}
    for cell, _ in sorted(
        Counter(" ".join(cell.split()) for cell in cells).items(), key=lambda item: (-item[1], item[0])
    ):
        spelling.setdefault(category_key(cell), cell)
    # A lone minus is a class where a lone plus is one.
    return [
        "" if is_missing(cell) and not (cell == "-" and "+" in spelling) else spelling[category_key(cell)]
        for cell in cells
    ]
