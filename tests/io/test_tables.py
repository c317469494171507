import math

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroddx.errors import InputError
from neuroddx.io import tables
from neuroddx.io.tables import read_table, write_table
from neuroddx.io.values import parse_categories, parse_numbers

CLEAN = "id\tgroup\tscore\n0506\tAD\t1.5\nNA\tSMC\t20.25\n"
SAVED = {
    "tab": CLEAN,
    "comma": CLEAN.replace("\t", ","),
    "semicolon and decimal comma": CLEAN.replace("\t", ";").replace(".", ","),
    "tab and decimal comma": CLEAN.replace(".", ","),
    "quoted decimal comma": 'id,group,score\n0506,AD,"1,5"\nNA,SMC,"20,25"\n',
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\t\t\n\n"),
    "title": "Memory clinic, 2024\n\n" + CLEAN,
    "padded title": "Memory clinic\t\t\n" + CLEAN,
    "spaces and case": CLEAN.replace("\t", " \t ").replace("group", "Group").replace("score", "SCORE"),
    "empty last column": CLEAN.replace("\n", "\t\n"),
}


def read(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_table(tmp_path / "t.csv")


def content(table):
    ids, groups, scores = map(table.require, ("id", "group", "score"))
    return table.cells(ids), table.cells(groups), parse_numbers(table, scores)


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    assert content(read(tmp_path, SAVED[form])) == (["0506", "NA"], ["AD", "SMC"], ([1.5, 20.25], []))


def test_a_spreadsheet_keeps_the_zeros_that_it_shows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Memory clinic"], [], ["id", "group", "score"], [506, "AD", 1.5], ["NA", "SMC", 20.25]):
        book.active.append(row)
    book.active["A4"].number_format = "0000"
    book.save(tmp_path / "t.xlsx")
    assert content(read_table(tmp_path / "t.xlsx")) == content(read(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,name\n1,Müller\n".encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("id,a,a\n1,2,3\n", "two columns called 'a'"),
        ("id,a,b\n1,2,3\n4,5,6,7\n8,9,0\n", "row 3: 4 cells under 3 headings"),
        ("id,a,b\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_an_unreadable_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_too_many_rows_are_refused(tmp_path):
    with pytest.raises(InputError, match="over the limits"):
        read(tmp_path, "a,b\n" + "1,2\n" * (tables.MOST_ROWS + 5))


def test_censored_values_take_their_limit_and_missing_ones_are_missing(tmp_path):
    values, problems = parse_numbers(
        read(tmp_path, "id\tv\n1\t<200\n2\t> 1700\n3\tn/a\n4\t\n5\t480 pg/ml\n"), 1, "pg/ml"
    )
    assert not problems
    assert [None if math.isnan(value) else value for value in values] == [200, 1700, None, None, 480]


def test_a_mark_that_could_be_either_kind_is_not_guessed(tmp_path):
    (problem,) = parse_numbers(read(tmp_path, "id\tv\n1\t1,234\n2\t567\n"), 1)[1]
    assert "row 2, column v" in problem and "thousands" in problem


def test_spellings_of_a_class_are_one_class():
    assert parse_categories(["ad", "AD ", "Ad", "AD", "AD.", "\uff21\uff24", "n/a", "SMC"]) == [*["AD"] * 6, "", "SMC"]


def test_formulas_are_written_so_that_spreadsheets_do_not_run_them(tmp_path):
    write_table(tmp_path / "t.tsv", ["id", "v"], [["=cmd()", -1.5], ["@x", None]])
    assert (tmp_path / "t.tsv").read_text() == "id\tv\n'=cmd()\t-1.5\n'@x\tn/a\n"


CELL = st.text('ab01 é,;"=+-@$(){}<>/.', min_size=1, max_size=8).map(str.strip).filter(bool)


@given(st.lists(st.tuples(CELL, CELL, st.floats(-1e6, 1e6)), min_size=1, max_size=6))
def test_what_is_written_reads_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "property.tsv"
    write_table(path, ["id", "name", "value"], rows)
    table = read_table(path)
    assert [tuple(row[:2]) for row in table.rows] == [row[:2] for row in rows]
    assert parse_numbers(table, 2)[0] == pytest.approx([row[2] for row in rows], rel=1e-6)


def test_published_tables_are_read(data):
    for path in [*data.glob("tables/participants_*.tsv"), *data.glob("tables/freesurfer_*.tsv")]:
        assert len(read_table(path).rows) == len(path.read_text().strip().splitlines()) - 1
