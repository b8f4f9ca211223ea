"""The example table, saved in the ways people save tables, is read as the very same numbers."""

import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from evopool_core.regression.data.dataset import TableOptions, read_dataset

CLEAN = (Path(__file__).parents[2] / "examples/concrete.csv").read_text()
HEADER, BODY = CLEAN.split("\n", 1)
FRAME = pd.read_csv(io.StringIO(CLEAN))
CELLS = [list(FRAME), *FRAME.to_numpy().tolist()]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
UNITS = "kg/m³,kg/m³,kg/m³,kg/m³,kg/m³,kg/m³,kg/m³,days,MPa"


def xlsx(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def xls():
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("data")
    for row, cells in enumerate(CELLS):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(file)
    return file.getvalue()


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


def each_number(change, delimiter):
    rows = (delimiter.join(map(change, row)) for row in CELLS[1:])
    return "\n".join([HEADER.replace(",", delimiter), *rows])


def aligned(line):
    return "".join(f"{cell:>22}" for cell in line.split(","))


SWAP_MARKS = str.maketrans(",.", ".,")
FORMS = {
    "semicolons": lambda: CLEAN.replace(",", ";"),
    "decimal commas": lambda: GERMAN,
    "tabs": lambda: CLEAN.replace(",", "\t"),
    "tabs, decimal commas": lambda: GERMAN.replace(";", "\t"),
    "bars": lambda: CLEAN.replace(",", "|"),
    "runs of spaces": lambda: each_line(aligned),
    "space after comma": lambda: CLEAN.replace(",", ", "),
    "quoted": lambda: each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "quoted decimal commas": lambda: each_number(lambda v: f'"{v}"'.replace(".", ","), ","),
    "thousands": lambda: each_number(lambda v: f'"{v:,}"', ","),
    "German thousands": lambda: each_number(lambda v: f"{v:,}".translate(SWAP_MARKS), ";"),
    "French thousands": lambda: each_number(
        lambda v: f"{v:_}".replace("_", "\N{NARROW NO-BREAK SPACE}").replace(".", ","), ";"
    ),
    "Fortran exponents": lambda: each_number(lambda v: f"{v:+.8e}".replace("e", "D"), " "),
    "BOM": lambda: CLEAN.encode("utf-8-sig"),
    "UTF-16": lambda: CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big-endian": lambda: ("\N{BOM}" + CLEAN).encode("utf-16-be"),
    "Windows-1252": lambda: ("Betonprüfung bei 20 °C\n" + GERMAN).encode("cp1252"),
    "CRLF": lambda: CLEAN.replace("\n", "\r\n"),
    "CR": lambda: CLEAN.replace("\n", "\r"),
    "CRCRLF": lambda: CLEAN.replace("\n", "\r\r\n"),
    "no last line end": lambda: CLEAN.rstrip(),
    "empty rows": lambda: "\n\n" + CLEAN.replace("\n", "\n,,,,,,,,\n  \n", 50) + ",,,,,,,,\n" * 400,
    "trailing delimiter": lambda: each_line(lambda line: line + ","),
    "trailing delimiter in the data": lambda: f"{HEADER}\n{each_line(lambda s: s + ',', BODY)}",
    "title": lambda: "Strength of concrete, 1998\n\n" + CLEAN,
    "padded titles": lambda: "Strength,,,,,,,,\nBatch,7,,,,,,,\n,,,,,,,,\n" + CLEAN,
    "title above spaces": lambda: "Strength of concrete\n" + each_line(aligned),
    "Excel's sep line": lambda: "sep=;\n" + GERMAN,
    "comments": lambda: "# made by, and for, us\n" + CLEAN.replace("\n", "\n# checked\n", 3),
    "NumPy's header": lambda: "# " + CLEAN.replace(",", " "),
    "groups above the header": lambda: "mix,,,,,,,curing,result\n" + CLEAN,
    "units": lambda: f"{HEADER}\n{UNITS}\n{BODY}",
    "units in words": lambda: (
        f"{HEADER}\nsacks,bins,pails,tubs,cups,carts,barrows,age,score\n{BODY}"
    ),
    "a few units": lambda: f"{HEADER}\n,,,,,,,[d],[MPa]\n{BODY}",
    "footer": lambda: CLEAN + "\n------\nSource: Yeh 1998\n\x1a",
    "padded footer": lambda: CLEAN + "Total,1,2,3,4,5,6,7,8\n,,,,,,,,\nSource: our lab,,,,,,,,\n",
    "joined files": lambda: CLEAN.replace("\n332.5,", f"\n{HEADER}\n332.5,", 1),
    "pandas' index": lambda: FRAME.to_csv(),
    "R's row names": lambda: FRAME.set_axis(FRAME.index + 1).to_csv(sep=" ", index_label=False),
    "xlsx": lambda: xlsx(CELLS),
    "xlsx with a title, off the corner": lambda: xlsx(
        [[], ["Mixes"], *([None, *r] for r in CELLS)]
    ),
    "xlsx after a cover sheet": lambda: xlsx([["About"], ["Tests of", 1998]], CELLS),
    "xlsx with numbers as text": lambda: xlsx([list(map(str, row)) for row in CELLS]),
    "xls": xls,
    "Parquet": lambda: FRAME.to_parquet(),
}
HEADERLESS = {
    "commas": BODY,
    "decimal commas": GERMAN.split("\n", 1)[1],
    "runs of spaces": each_line(aligned, BODY),
    "BOM": BODY.encode("utf-8-sig"),
    "BOM and spaces": each_line(aligned, BODY).encode("utf-8-sig"),
    "title": "Concrete\n" + BODY,
    "pandas' numbers": "0,1,2,3,4,5,6,7,8\n" + BODY,
}


def read(content):
    return read_dataset(content.encode() if isinstance(content, str) else content, TableOptions())


@pytest.fixture(scope="module")
def clean():
    return read(CLEAN)


def test_the_clean_file_is_read_as_pandas_reads_it():
    rows = read_dataset(CLEAN.encode(), TableOptions(test_size=0)).observations.train
    assert np.array_equal(np.column_stack([rows.inputs, rows.target]), FRAME.to_numpy())


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_same_names_and_numbers(form, clean):
    assert read(FORMS[form]()).summary.hash == clean.summary.hash


@pytest.mark.parametrize("form", HEADERLESS)
def test_a_form_without_names_gives_the_same_numbers(form, clean):
    rows, expected = read(HEADERLESS[form]).observations.train, clean.observations.train
    assert np.array_equal(rows.inputs, expected.inputs)
    assert np.array_equal(rows.target, expected.target)
