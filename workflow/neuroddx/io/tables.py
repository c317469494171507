"""Read and write tables. Cells are read as text, and `io.values` parses a column when it is needed.

This uses `csv` and not pandas, because planning reads the subject table and must start without NumPy.
"""

import csv
import io
import math
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

lazy import openpyxl
lazy import pandas as pd

from neuroddx.errors import InputError
from neuroddx.io.files import atomic

MOST_BYTES = 500 * 2**20
MOST_UNPACKED_BYTES = 2 * MOST_BYTES  # of a workbook, which is a ZIP archive
MOST_ROWS = 100_000
MOST_COLUMNS = 50_000
MOST_CELLS = 50_000_000
MOST_COLUMNS_NAMED = 12  # in a message

# The start of a file, from which its delimiter, header and decimal mark are inferred.
SAMPLE_ROWS = 50
SAMPLE_CHARACTERS = 2_000_000
DELIMITERS = "\t;,|"  # the earlier one wins a tie, since a comma may be a decimal mark
FEWEST_HEADINGS = 3  # a row with fewer filled cells is taken for a title, unless the table is itself that narrow
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")

MISSING = {"", "n/a", "na", "n.a.", "nan", "null", "#n/a", "-", "–", "—", ".", "?"}
_ZERO_WIDTH_CHARACTERS = "\ufeff\u200b"
# Text that a spreadsheet would run: it starts with = or @, or with a sign that is not part of a number.
_FORMULA = re.compile(r"[=@]|[+-](?![\d.]+(e[+-]?\d+)?$)")

type NumberedRow = tuple[int, list[str]]  # its line in the file, counted from 1, and its cells


@dataclass(frozen=True)
class Table:
    """A table of text, in which every row has one cell for each column."""

    name: str  # the file's name, for messages
    columns: list[str]
    rows: list[list[str]]
    lines: list[int]  # each row's number, as a spreadsheet or an editor shows it
    delimiter: str  # empty for a workbook

    @classmethod
    def from_rows(cls, name: str, columns: list[str], rows: list[list[str]]) -> Table:
        """As if read from a tab-separated file with its headings on the first line."""
        return cls(name, columns, rows, list(range(2, len(rows) + 2)), "\t")

    def find(self, name: str) -> int | None:
        """A column's position, whatever the case, spaces and punctuation of its heading, or None."""
        if name in self.columns:
            return self.columns.index(name)
        key = normalise_name(name)
        matches = [position for position, heading in enumerate(self.columns) if normalise_name(heading) == key]
        if len(matches) > 1:
            headings = " and ".join(repr(self.columns[position]) for position in matches)
            raise InputError(f"{self.name}: the columns {headings} both read as {name}")
        return matches[0] if matches else None

    def require(self, name: str) -> int:
        """Like `find`, but a missing column is an `InputError`."""
        position = self.find(name)
        if position is None:
            raise InputError(self.missing_column_message(name))
        return position

    def missing_column_message(self, name: str) -> str:
        """The message for a column that the table does not have."""
        headings = ", ".join(self.columns[:MOST_COLUMNS_NAMED])
        if len(self.columns) > MOST_COLUMNS_NAMED:
            headings += " ..."
        return f"{self.name} has no column {name!r}; it has {headings}"

    def cells(self, column: int | None) -> list[str]:
        """One cell for each row. They are all empty for None, which `find` gives for a missing column."""
        if column is None:
            return [""] * len(self.rows)
        return [row[column] for row in self.rows]

    def where(self, row: int, column: int) -> str:
        """A cell's location, for messages."""
        return f"{self.name}, row {self.lines[row]}, column {self.columns[column]}"


def normalise_name(name: str) -> str:
    """The letters and digits of a name in lower case, so that "Field strength" matches "field_strength"."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def _clean_cell(cell: str) -> str:
    """Remove surrounding space, and the apostrophe that `as_cell` puts before a formula."""
    cell = cell.strip()
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.strip(_ZERO_WIDTH_CHARACTERS))
    if cell[:1] == "'" and _FORMULA.match(cell[1:]):
        return cell[1:]
    return cell


def _workbook_cell_text(cell: Any) -> str:
    """An openpyxl cell as text. A whole number keeps the leading zeros of a format such as 0000, as IDs need."""
    value = cell.value
    if value is None:
        return ""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not is_number or value != int(value):
        return str(value)
    digits = str(int(value))
    if set(cell.number_format) == {"0"}:
        return digits.zfill(len(cell.number_format))
    return digits


def _workbook_rows(path: Path) -> Iterator[NumberedRow]:
    """The rows of the first sheet, with each formula's last computed value."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise InputError(f"{path.name} unpacks to over {MOST_UNPACKED_BYTES // 2**20} MB, which is the limit")
    workbook = openpyxl.load_workbook(path, read_only=True, data_only=True)
    try:
        for line, row in enumerate(workbook.worksheets[0].iter_rows(), start=1):
            yield line, [_workbook_cell_text(cell) for cell in row]
    finally:
        workbook.close()


def _has_unclosed_quote(row: list[str], delimiter: str) -> bool:
    """Whether a cell seems to contain the following lines, as it does after a quotation mark that is never closed."""
    for cell in row:
        if "\n" in cell:
            _, _, later_lines = cell.partition("\n")
            if delimiter in later_lines and cell.count(delimiter) >= len(row):
                return True
    return False


def _text_rows(text: str, delimiter: str) -> Iterator[NumberedRow]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    for row in reader:
        if len(row) > 1 and _has_unclosed_quote(row, delimiter):
            raise csv.Error(f"a quotation mark before line {reader.line_num} is never closed")
        yield reader.line_num, row


def _infer_delimiter(text: str) -> str:
    """The delimiter that splits the most lines, and the most into an equal number of cells.

    `csv.Sniffer` is not used, because titles above the header and decimal commas mislead it.
    """
    sample = text[:SAMPLE_CHARACTERS]

    def score(delimiter: str) -> int:
        reader = csv.reader(io.StringIO(sample, newline=None), delimiter=delimiter)
        lines_by_width = Counter(len(row) for row in islice(reader, SAMPLE_ROWS) if len(row) > 1)
        return lines_by_width.total() + max(lines_by_width.values(), default=0)

    return max(DELIMITERS, key=score)


def _open_rows(path: Path) -> tuple[Iterator[NumberedRow], str]:
    """A workbook's or text file's rows as they are, and the delimiter."""
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path.name} is over {MOST_BYTES // 2**20} MB, which is the limit")
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _workbook_rows(path), ""
    text = path.read_text(encoding="utf-8-sig")
    if "\0" in text:  # as in UTF-16 without a byte order mark
        raise UnicodeError
    csv.field_size_limit(MOST_BYTES)
    delimiter = _infer_delimiter(text)
    return _text_rows(text, delimiter), delimiter


def _non_empty_rows(raw_rows: Iterable[NumberedRow], name: str) -> list[NumberedRow]:
    """The rows that hold anything, with their cells cleaned. Reading stops at the size limits."""
    rows: list[NumberedRow] = []
    cell_count = 0
    for line, row in raw_rows:
        if len(row) > MOST_COLUMNS or len(rows) > MOST_ROWS or cell_count > MOST_CELLS:
            raise InputError(
                f"{name} is over the limits of {MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells"
            )
        cells = [_clean_cell(cell) for cell in row]
        if any(cells):
            rows.append((line, cells))
            cell_count += len(cells)
    return rows


def _header_position(rows: Sequence[NumberedRow]) -> int:
    """The first row that is over half as full as the fullest. Rows above it are titles."""
    filled_counts = [sum(map(bool, cells)) for _, cells in rows[:SAMPLE_ROWS]]
    fullest = max(filled_counts, default=0)
    fewest = min(fullest - 1, FEWEST_HEADINGS)  # one heading may be empty, as above an index column
    for position, count in enumerate(filled_counts):
        if count > fullest / 2 and count >= fewest:
            return position
    return 0


def _build_table(name: str, header: list[str], body: Iterable[NumberedRow], delimiter: str) -> Table:
    """Pad short rows, and drop repeats of the header and columns with neither a heading nor a value."""
    rows = []
    lines = []
    for line, row in body:
        if row == header:
            continue
        if any(row[len(header) :]):
            raise InputError(
                f"{name}, row {line}: {len(row)} cells under {len(header)} headings; "
                f"quote any cell that holds {delimiter!r}"
            )
        row += [""] * (len(header) - len(row))
        rows.append(row)
        lines.append(line)

    kept = []
    columns = []
    for position, heading in enumerate(header):
        if heading or any(row[position] for row in rows):
            kept.append(position)
            columns.append(heading or f"column_{position + 1}")
    for heading, count in Counter(columns).items():
        if count > 1:
            raise InputError(f"{name} has two columns called {heading!r}")
    for index, row in enumerate(rows):
        if len(row) != len(kept):
            rows[index] = [row[position] for position in kept]
    return Table(name, columns, rows, lines, delimiter)


def read_table(path: Path) -> Table:
    """Read delimited UTF-8 text, or the first sheet of an .xlsx file. Titles above the header are skipped."""
    try:
        raw_rows, delimiter = _open_rows(path)
        rows = _non_empty_rows(raw_rows, path.name)
    except UnicodeError:
        raise InputError(f"{path.name} is not UTF-8 text; save it as 'CSV UTF-8' or as .xlsx") from None
    except (OSError, csv.Error, zipfile.BadZipFile, KeyError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path.name} cannot be read: {cause}") from None
    header_position = _header_position(rows)
    body = rows[header_position + 1 :]
    if not body:
        raise InputError(f"{path.name} has no rows under its header")
    _, header = rows[header_position]
    return _build_table(path.name, header, body, delimiter)


def as_cell(value: str | float | None) -> str:
    """A value as it is written: a number has seven significant digits, and a missing one is n/a.

    Text that a spreadsheet would run as a formula gains an apostrophe, which `read_table` removes.
    """
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    if value is None or not math.isfinite(value):
        return "n/a"
    return f"{value:.7g}"


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write tab-separated text atomically, with n/a for missing values."""
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        writer.writerow(map(as_cell, columns))
        writer.writerows(map(as_cell, row) for row in rows)


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    """Like `write_table`, for a data frame. Its index is not written."""
    write_table(path, [str(name) for name in frame.columns], frame.itertuples(index=False, name=None))
