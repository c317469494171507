"""The one place where tables come in and go out. Cells are text until a column is asked for as numbers."""

import csv
import io
import math
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

lazy import openpyxl

from neuroddx.errors import InputError
from neuroddx.io.files import atomic

MOST_BYTES = 500 * 2**20
MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 100_000, 50_000, 50_000_000
MISSING = {"", "n/a", "na", "n.a.", "nan", "null", "#n/a", "-", "–", "—", ".", "?"}
_FORMULA = re.compile(r"[=@]|[+-](?![\d.]+(e[+-]?\d+)?$)")


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: list[list[str]]
    lines: list[int]  # each row's number, as a spreadsheet or an editor shows it
    delimiter: str

    @classmethod
    def from_rows(cls, name: str, columns: list[str], rows: list[list[str]]) -> Table:
        """As if read from a tab-separated file with its headings on the first line."""
        return cls(name, columns, rows, list(range(2, len(rows) + 2)), "\t")

    def find(self, name: str) -> int | None:
        """A column's position, whatever the case, spaces and punctuation of its heading."""
        if name in self.columns:
            return self.columns.index(name)
        found = [k for k, column in enumerate(self.columns) if plain(column) == plain(name)]
        if len(found) > 1:
            raise InputError(
                f"{self.name}: the columns {' and '.join(repr(self.columns[k]) for k in found)} both read as {name}"
            )
        return found[0] if found else None

    def require(self, name: str) -> int:
        found = self.find(name)
        if found is None:
            raise InputError(self.lacks(name))
        return found

    def lacks(self, name: str) -> str:
        listed = ", ".join(self.columns[:12]) + " ..." * (len(self.columns) > 12)
        return f"{self.name} has no column {name!r}; it has {listed}"

    def cells(self, column: int | None) -> list[str]:
        return ["" if column is None else row[column] for row in self.rows]

    def where(self, row: int, column: int) -> str:
        return f"{self.name}, row {self.lines[row]}, column {self.columns[column]}"


def plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def _clean(cell: str) -> str:
    cell = cell.strip()
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.strip("\ufeff\u200b"))
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell[1:]) else cell


def _spreadsheet(path: Path) -> Iterable[tuple[int, list[str]]]:

    def text(cell: Any) -> str:
        value = cell.value
        if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
            return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
        return "" if value is None else str(value)

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > 2 * MOST_BYTES:
            raise InputError(f"{path.name} unpacks to over {2 * MOST_BYTES >> 20} MB, which is the limit")
    book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    try:
        yield from ((line, [text(cell) for cell in row]) for line, row in enumerate(book.worksheets[0].iter_rows(), 1))
    finally:
        book.close()


def _delimited(text: str, delimiter: str) -> Iterable[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    for row in reader:
        if len(row) > 1 and any(
            "\n" in cell and delimiter in cell.partition("\n")[2] and cell.count(delimiter) >= len(row) for cell in row
        ):
            raise csv.Error(f"a quotation mark before line {reader.line_num} is never closed")
        yield reader.line_num, row


def _delimiter(text: str) -> str:
    """The one that cuts most lines into the same number of cells; tab and semicolon win ties with the comma."""

    def regularity(delimiter: str) -> int:
        widths = Counter(
            len(row)
            for row in islice(csv.reader(io.StringIO(text[:2_000_000], newline=None), delimiter=delimiter), 50)
            if len(row) > 1
        )
        return sum(widths.values()) + max(widths.values(), default=0)

    return max("\t;,|", key=regularity)


def _filled_rows(path: Path) -> tuple[list[tuple[int, list[str]]], str]:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path.name} is over {MOST_BYTES >> 20} MB, which is the limit")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        source, delimiter = _spreadsheet(path), ""
    else:
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        csv.field_size_limit(MOST_BYTES)
        delimiter = _delimiter(text)
        source = _delimited(text, delimiter)
    rows: list[tuple[int, list[str]]] = []
    cells = 0
    for line, row in source:
        if len(row) > MOST_COLUMNS or len(rows) > MOST_ROWS or cells > MOST_CELLS:
            raise InputError(
                f"{path.name} is over the limits of {MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns "
                f"and {MOST_CELLS:,} cells"
            )
        if any(cleaned := [_clean(cell) for cell in row]):
            rows.append((line, cleaned))
            cells += len(row)
    return rows, delimiter


def read_table(path: Path) -> Table:
    """Tab, comma or semicolon text in UTF-8, or an .xlsx file's first sheet. Titles above the header are skipped."""
    try:
        rows, delimiter = _filled_rows(path)
    except UnicodeError:
        raise InputError(f"{path.name} is not UTF-8 text; save it as 'CSV UTF-8' or as .xlsx") from None
    except (OSError, csv.Error, zipfile.BadZipFile, KeyError) as error:
        raise InputError(f"{path.name} cannot be read: {getattr(error, 'strerror', None) or error}") from None
    filled = [sum(map(bool, row)) for _, row in rows[:50]]
    first = next(
        (k for k, count in enumerate(filled) if count > max(filled) / 2 and count >= min(max(filled) - 1, 3)), 0
    )
    if len(rows) < first + 2:
        raise InputError(f"{path.name} has no rows under its header")
    header, body = rows[first][1], [(line, row) for line, row in rows[first + 1 :] if row != rows[first][1]]
    for line, row in body:
        if any(row[len(header) :]):
            raise InputError(
                f"{path.name}, row {line}: {len(row)} cells under {len(header)} headings; "
                f"quote any cell that holds {delimiter!r}"
            )
        row += [""] * (len(header) - len(row))
    kept = [k for k, name in enumerate(header) if name or any(row[k] for _, row in body)]
    columns = [header[k] or f"column_{k + 1}" for k in kept]
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise InputError(f"{path.name} has two columns called {repeated[0]!r}")
    cells = [row if len(kept) == len(row) else [row[k] for k in kept] for _, row in body]
    return Table(path.name, columns, cells, [line for line, _ in body], delimiter)


def as_cell(value: Any) -> str:
    """Text that a spreadsheet would run as a formula gains an apostrophe, which `read_table` takes off."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    if value is None or not math.isfinite(value):
        return "n/a"
    return f"{value:.7g}"


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        writer.writerow(map(as_cell, columns))
        writer.writerows(map(as_cell, row) for row in rows)


def write_frame(path: Path, frame: Any) -> None:
    write_table(path, [str(name) for name in frame.columns], frame.itertuples(index=False, name=None))
