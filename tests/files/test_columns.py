"""What the reader makes of cells, and what it says when it cannot tell."""

import gzip
import io
import shlex
import zipfile
from unittest import mock

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evopool_core.errors import InputError, options_spelled_as
from evopool_core.regression.data import dataset
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.tables import ReadOptions, read_table, table


def inputs(text, **options):
    """The inputs' numbers in the file's order, where a small table's would be sorted."""
    with mock.patch.object(dataset, "FEWEST_ROWS_TO_SPLIT", 0):
        return read_dataset(
            text.encode(), TableOptions(test_size=0, **options)
        ).observations.train.inputs


def column_of(*cells, delimiter="\t", other="7"):
    return "".join(delimiter.join(row) + "\n" for row in [("a", "y"), *((c, other) for c in cells)])


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for place, value in cells.items():
            sheet[place] = value
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.", ".5", "+2e3"], [1, 0.5, 2000]),
        (["\N{MINUS SIGN}1.5", "(2.5)", "3.5-"], [-1.5, -2.5, -3.5]),
        (["1,234,567", "12"], [1234567, 12]),
        (["1.234.567", "1.200"], [1234567, 1200]),
        (["1'234.5", "12,34,567.5"], [1234.5, 1234567.5]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["$1,200.50", "-$3.00", "($4.25)"], [1200.5, -3, -4.25]),
        (["1.200,50 €", "3,00 €"], [1200.5, 3]),
        (["7.3%", "100 %"], [0.073, 1]),
        (["12 kg", "3.5kg"], [12, 3.5]),
        (["1e-300", "1.7976931348623157e308"], [1e-300, 1.7976931348623157e308]),
    ],
)
def test_numbers_are_read_however_they_are_spelt(cells, expected):
    assert inputs(column_of(*cells))[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("cell", "delimiter", "other", "decimal", "expected"),
    [
        ("1.234", ",", "7", None, 1.234),
        ("1,234", ";", "7", None, 1.234),
        ("1.234", ";", "7,5", None, 1234),
        ("1.234", ";", "7.5", None, 1.234),
        ("1,234", "\t", "7.5", None, 1234),
        ("1,234", "\t", "7,5", None, 1.234),
        ("1.234", ";", "7", ",", 1234),
        ("1,234", "\t", "7", ".", 1234),
    ],
)
def test_the_table_settles_what_a_mark_means(cell, delimiter, other, decimal, expected):
    text = column_of(cell, "12", "13", delimiter=delimiter, other=other)
    assert inputs(text, decimal=decimal)[0, 0] == expected


@pytest.mark.parametrize(("cell", "delimiter"), [("1.234", ";"), ("1,234", "\t"), ('"1,234"', ",")])
def test_a_mark_that_nothing_settles_is_not_guessed(cell, delimiter):
    with pytest.raises(InputError, match=r"'1.234' may mark decimals or thousands: add decimal="):
        inputs(column_of(cell, "12", "13", delimiter=delimiter))


@pytest.mark.parametrize(
    "cells",
    [
        ("1.5", "2,5", "3.5"),
        ("5%", "6%", "7"),
        ("5%", "6%", "1e1%"),
        ("1.2k", "3.4k", "950"),
        ("1 kg", "2 kg", "3 g"),
    ],
)
def test_numbers_written_in_two_ways_are_refused(cells):
    with pytest.raises(InputError, match="Write its numbers in one way"):
        inputs(column_of(*cells))


@pytest.mark.parametrize("gap", ["", "NA", "?", " n/a ", "NaN", "-", "#DIV/0!", "None"])
def test_a_gap_costs_its_row(gap):
    assert inputs(column_of("5", gap, "6", "8"))[:, 0].tolist() == [5, 6, 8]


def test_stray_words_are_named_with_options_that_work():
    text = "Title\n\n" + column_of("Bad", "1.5", "2", "I/O Timeout", "3", "Bad", "-inf", "4", "5")
    with pytest.raises(InputError) as refusal, options_spelled_as("flag"):
        inputs(text)
    message = str(refusal.value)
    assert "'Bad' (first in line 4), 'I/O Timeout' (first in line 7), '-inf' (first in" in message
    pasted = shlex.split(message.split("with: ")[1])
    words = [word.removeprefix("--missing=") for word in pasted if word != "--missing"]
    assert inputs(text, missing=words)[:, 0].tolist() == [1.5, 2, 3, 4, 5]


def test_a_column_that_is_mostly_one_word_is_not_retyped():
    with pytest.raises(InputError, match=r"missing=\['Bad'\]"):
        inputs(column_of(*(cell for n in range(400) for cell in ("Bad", "Bad", f"{n}.5"))))


@pytest.mark.parametrize(("late", "expected"), [("1.234,5", 1234.5), ("-", 2.5), ("1.234", 1234)])
def test_a_surprise_far_down_the_file_is_read_as_it_would_be_at_the_top(late, expected):
    assert inputs(column_of(*["2,5"] * 2000, late, delimiter=";"))[-1, 0] == expected


def test_a_large_file_is_never_cut_inside_a_cell():
    rows = 60_000
    read = read_table(
        b"a,note\n" + b"".join(b'%d.5,"one\ntwo\nthree\nfour"\n' % n for n in range(rows))
    )
    assert np.array_equal(read.find("a").values, np.arange(rows) + 0.5)
    assert read.find("note").levels == ("one\ntwo\nthree\nfour",)


def test_one_odd_letter_far_down_the_file_decides_the_encoding():
    text = column_of(*["plain"] * 200_000, "Größe")
    assert read_table(text.encode("cp1252")).find("a").levels == ("plain", "Größe")


def test_stray_words_in_an_unused_column_do_no_harm():
    assert inputs("a,b,y\n1,5,2\n2,Bad,3\n4,6,1\n", drop=["b"]).tolist() == [[1], [2], [4]]


def test_a_missing_number_matches_by_value():
    assert inputs(column_of("5", "-999.0", "6"), missing=["-999"])[:, 0].tolist() == [5, 6]


def test_spellings_of_a_word_are_one_level_but_codes_keep_their_case():
    words = read_table(column_of("low", "LOW", "low", "high", "low.").encode()).find("a")
    assert (words.levels, words.codes.tolist()) == (("low", "high"), [0, 0, 0, 1, 0])
    assert read_table(column_of("AA", "Aa", "aa").encode()).find("a").levels == ("AA", "Aa", "aa")


@pytest.mark.parametrize(
    "labels", [("1st", "2nd", "3rd"), ("1", "2", "3+"), ("18-25", "26-35", "65+")]
)
def test_labels_that_begin_with_numbers_are_text(labels):
    assert read_table(column_of(*labels * 5).encode()).find("a").levels == labels


def test_cells_may_hold_line_breaks_and_repeated_names_are_told_apart():
    read = read_table(b'"speed\n(m/s)",a,a,note\n1,2,3,"x\ny"\n4,5,6,"say ""z"""\n')
    assert read.names == ["speed (m/s)", "a", "a_2", "note"]
    assert read.find("note").levels == ("x\ny", 'say "z"')


def test_a_header_may_be_numbers():
    assert read_table(b"400,410,fat\n1.5,2,3\n4,5,6\n").names == ["400", "410", "fat"]
    assert "for the header" in read_table(b"0,1,2\n1,5,7\n2,3,3\n").notes[0]
    assert read_table(b"land,1990,2000,2010,2020\nA,1,5,2,3\nB,4,5,6,9\n").names[1] == "1990"


def test_a_delimiter_can_be_given():
    text = "".join(f"{n},5 {n * n},25 {n + 7},5\n" for n in range(20))
    with pytest.raises(InputError, match="with delimiter"):
        inputs(text)
    assert inputs(text, delimiter="space")[3].tolist() == [3.5, 9.25]


def test_a_sheet_can_be_picked():
    sheets = {n: {"A1": "a", "B1": "y", "A2": v, "B2": 0} for n, v in (("one", 1), ("Two", 2))}
    content = workbook(**sheets)
    assert read_table(content).notes == ("Read the sheet 'one'; sheet picks 'Two'.",)
    for sheet in ("two", "2"):
        assert read_table(content, ReadOptions(sheet=sheet)).find("a").values.tolist() == [2]
    with pytest.raises(InputError, match="the sheets are 'one' and 'Two'"):
        read_table(content, ReadOptions(sheet="three"))


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_workbooks_own_numbers_are_never_taken_for_thousands(decimal):
    content = workbook(one={"A1": "a", "B1": "y", "A2": 1.234, "B2": "2,5", "A3": 5, "B3": "3"})
    read = read_table(content, ReadOptions(decimal=decimal))
    assert [column.values.tolist() for column in read.columns] == [[1.234, 5], [2.5, 3]]


def test_parquet_types():
    frame = pd.DataFrame({"n": pd.array([1, None, 3]), "kind": pd.Categorical(list("aba"))})
    frame = frame.assign(day=pd.date_range("2020", periods=3), nested=[[1], [2], [3]])
    read = read_table(frame.to_parquet())
    assert np.array_equal(read.find("n").values, [1, np.nan, 3], equal_nan=True)
    assert (read.find("kind").levels, read.find("day").order) == (("a", "b"), "rising")
    assert "'nested'" in read.notes[0]


def zip_of_a_csv():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("table.csv", "a,y\n1,2\n")
    return file.getvalue()


REFUSED = {
    "the file is empty": b" \n\n",
    "no rows of data": b"a,b\n",
    "line 5 has 2 cells, but the table has 3": b"a,b,y\n1,2,3\n\n4,5,6\n7,8\n1,2,3\n",
    "line 3 has 4 cells": b"a,b,y\n1,2,3\n1,2,5,3\n4,5,6\n",
    "line 4 has 1 cell": b"a,b,y\n1,2,3\n4,5,6\n7.2",
    "above the data has 4 cells": b"fly ash water y\n1 2 3\n4 5 6\n7 8 9\n",
    "unclosed quote": b'a,y,note\n1,2,x\n3,4,"oops\n5,6,y\n7,8,z\n',
    "is not text": np.random.default_rng(0).bytes(5001),
    "unpack it": gzip.compress(b"a,y\n1,2\n"),
    "no workbook": zip_of_a_csv(),
    "damaged, locked": workbook(one={"A1": 1})[:900],
    "Parquet file is damaged": pd.DataFrame({"a": [1.0]}).to_parquet()[:-20],
    "6,001 columns, and the limits": b"1," * 6000 + b"1\n",
    "limit": workbook(one={"A1": 1, "XFD1048576": 2}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_cannot_be_read_gets_its_cause(cause):
    with pytest.raises(InputError, match=cause):
        read_table(REFUSED[cause])


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 3)
    for content in (b"a,y\n" + b"1,2\n" * 9, pd.DataFrame({"a": range(9)}).to_parquet()):
        with pytest.raises(InputError, match="the limits are 3 rows"):
            read_table(content)


PIECES = st.sampled_from(
    [*',,;\t \n\n\r"#%$-.e(', "1", "25", "1,234", "a", "NA", "é", "1:30", "Total"]
)


@given(st.lists(PIECES, max_size=40).map("".join))
def test_any_text_gives_finite_numbers_or_a_message(text):
    try:
        rows = read_dataset(text.encode(), TableOptions()).observations.train
    except InputError as error:
        assert str(error)
    else:
        assert np.isfinite(rows.inputs).all() and np.isfinite(rows.target).all()
