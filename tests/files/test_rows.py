"""Which of a file's rows and cells are data."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from evopool_core.errors import InputError
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.tables import read_table
from evopool_core.tables.reading import VERSION_1_RULES

RNG = np.random.default_rng(0)
PLAIN = pd.DataFrame(RNG.uniform(1, 5, (60, 3)).round(3), columns=["a", "b", "y"])
SITES = PLAIN.assign(site=[f"site {n}" for n in range(60)])[["site", "a", "b", "y"]]


def read(content, *rules, **options):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False).encode()
    return read_dataset(content, TableOptions(**options), *rules)


def summed(rows, label, how="sum"):
    return pd.DataFrame([{"site": label, **rows[["a", "b", "y"]].agg(how).round(2)}])


def with_subtotals(label, *, above=False):
    blocks = (SITES[start : start + 20] for start in (0, 20, 40))
    pairs = ([rows, summed(rows, label.format(n))] for n, rows in enumerate(blocks))
    return [part for pair in pairs for part in (pair[::-1] if above else pair)]


TOTALS = {
    "first": [summed(SITES, "Total"), SITES],
    "last, with a remark": [SITES, summed(SITES, "Total (all sites)")],
    "of more rows than these": [summed(pd.concat([SITES] * 2), "Grand total"), SITES],
    "without a label": [SITES, summed(SITES, "")],
    "in another language": [SITES, summed(SITES, "Razem")],
    "an average first": [summed(SITES, "Average", "mean"), SITES],
    "a sum and a mean": [SITES, summed(SITES, "Sum:"), summed(SITES, "Mean of sites", "mean")],
    "subtotals": [*with_subtotals("Subtotal"), summed(SITES, "Total")],
    "Excel's subtotals": [*with_subtotals("Zone {} Total"), summed(SITES, "Grand Total")],
    "subtotals above their rows": with_subtotals("Summe {}", above=True),
}


@pytest.mark.parametrize("form", TOTALS)
def test_totals_are_skipped_with_a_note(form):
    summary = read(pd.concat(TOTALS[form])).summary
    assert summary.hash == read(PLAIN).summary.hash
    assert any("of totals" in note for note in summary.notes)


def test_a_total_may_have_its_label_among_numbers():
    table = SITES.assign(site=RNG.integers(100, 200, 60))
    with_total = pd.concat([summed(table, "Total"), table])
    assert read(with_total).summary.hash == read(table).summary.hash


@pytest.mark.parametrize(
    "table",
    [
        SITES.assign(site=["free", "total"] * 30, a=np.repeat(np.arange(1, 31), 2)),
        SITES.assign(site=["total", "HDL", "LDL"] * 20),
        SITES.assign(site=["poor", "average", "good"] * 20, a=7),
        SITES.replace({"site 0": "All Saints", "site 9": "Total Recall", "site 30": "Mean Girls"}),
        pd.DataFrame({"n": 2.0 ** np.arange(60), "y": 3 * 2.0 ** np.arange(60)}),
    ],
)
def test_rows_that_only_resemble_totals_stay(table):
    assert read(table).summary.rows == 60


@pytest.mark.parametrize(
    "frame",
    [
        PLAIN[PLAIN.a > 2],
        PLAIN.set_index("a"),
        PLAIN.set_index(["b", "a"]),
        PLAIN.set_axis(pd.RangeIndex(10, 130, 2, name="t")),
        SITES.set_index("site"),
    ],
)
def test_a_parquet_index_is_read_as_from_csv(frame):
    assert read(frame.to_parquet()).summary.hash == read(frame.to_csv().encode()).summary.hash


@pytest.mark.parametrize("save", [lambda t: t, pd.DataFrame.to_parquet], ids=["CSV", "Parquet"])
@pytest.mark.parametrize(
    ("others", "is_value"),
    [(["EU", "APAC"], True), (["M", "F"], False), (["TRUE", "FALSE"], False), (["a", "b"], False)],
)
def test_na_is_a_value_only_among_codes(save, others, is_value):
    table = save(SITES.assign(site=[*others, "NA"] * 20))
    assert ("NA" in read(table).summary.levels["site"]) == is_value
    assert "NA" not in read(table, missing=["NA"]).summary.levels["site"]


def test_na_among_numbers_is_a_gap_beside_a_column_of_codes():
    table = SITES.assign(site=["EU", "NA"] * 30, a=["NA", *SITES.a[1:]])
    assert read(table, test_size=0).summary.train_rows == 59


def workbook(rows, merged=()):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(file)
    return file.getvalue()


MERGED = workbook(
    [["Trial"], [], [None, "batch", "oil", "y"], *([None, n, "xz"[n // 4], 2.5] for n in range(6))],
    ["A1:D1", "B4:B6", "B7:B9", "C4:C7"],
)
FORMULAS = [["a", "b", "y"], *([n + 0.5, f"=A{n}*2", n * n] for n in range(2, 12))]


def test_a_merged_label_fills_its_rows():
    table = read_table(MERGED)
    assert table.find("batch").values.tolist() == [0, 0, 0, 3, 3, 3]
    assert table.find("oil").codes.tolist() == [0, 0, 0, 0, 1, 1]


def with_zeros(content):
    """XlsxWriter stores 0 as each formula's value."""
    source, file = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name in source.namelist():
            part = source.read(name).replace(b"<v></v>", b"<v />")
            archive.writestr(name, part.replace(b"<v />", b"<v>0</v>"))
    return file.getvalue()


@pytest.mark.parametrize("content", [workbook(FORMULAS), with_zeros(workbook(FORMULAS))], ids="01")
def test_formulas_without_values_are_refused_where_they_are_needed(content):
    for target in ("b", "y"):
        with pytest.raises(InputError, match=r"column 'b'.* recalculate it"):
            read(content, target=target)
    assert read(content, drop=["b"]).summary.train_rows == 10


def test_a_total_without_its_value_does_no_harm():
    rows = [list(SITES), *SITES.to_numpy().tolist(), ["Total", "=SUM(B2:B61)"]]
    assert read(workbook(rows)).summary.hash == read(PLAIN).summary.hash


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        (pd.concat(TOTALS["first"]), ("a", "b"), 61),
        (PLAIN.set_index("a").to_parquet(), ("b", "y"), 60),
        (SITES.assign(site=["EU", "US", "NA"] * 20), ("site_US", "a", "b"), 40),
        (SITES.assign(site=["A+", "A-", "B"] * 20), ("site_A", "site_A_2", "site_B", "a", "b"), 60),
        (SITES.assign(site=range(60)), ("a", "b"), 60),
        (workbook(FORMULAS), ("a",), 10),
    ],
    ids=["total", "index", "NA", "signs", "count", "formulas"],
)
def test_a_run_of_version_1_keeps_its_rows_and_columns(content, names, rows):
    dataset = read(content, VERSION_1_RULES)
    assert dataset.observations.names == names
    assert dataset.summary.train_rows + dataset.summary.test_rows == rows
    assert "began in evopool 0.1" in dataset.summary.notes[0]
