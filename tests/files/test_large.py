"""Files that are large, or that would become so."""

import io
import sys
from mmap import ACCESS_READ, mmap

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

from evopool_core.errors import InputError
from evopool_core.tables import read_table
from evopool_core.tables.formats import delimited, parquet, workbook
from evopool_core.tables.table import TextColumn

LONG = "x" * 30_000
WATCHED = pa.proxy_memory_pool(pa.default_memory_pool())  # it must outlive what it allocates
DELTA = {"use_dictionary": False, "column_encoding": {"a": "DELTA_BYTE_ARRAY"}}
TEXT_TYPES = [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.json_()]


def as_parquet(cells, **options):
    file = io.BytesIO()
    pq.write_table(pa.table({"a": cells, "y": range(len(cells))}), file, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("kind", "options"),
    [*((kind, {}) for kind in TEXT_TYPES), (pa.string(), DELTA), (pa.binary(len(LONG)), {})],
    ids=str,
)
def test_parquet_that_repeats_a_long_text_is_refused_before_it_is_spelt_out(
    kind, options, monkeypatch
):
    content = as_parquet(pa.array([LONG] * 1000, kind), **options)
    monkeypatch.setattr(parquet, "MAX_FILE_BYTES", 2**20)
    usual = pa.default_memory_pool()
    pa.set_memory_pool(WATCHED)
    try:
        with pytest.raises(InputError, match="unpacks to more than the limit"):
            read_table(content)
    finally:
        pa.set_memory_pool(usual)
    assert WATCHED.max_memory() < 2**23


@pytest.mark.parametrize(
    ("kind", "options"), [*((k, {}) for k in TEXT_TYPES), (pa.string(), DELTA)], ids=str
)
def test_parquet_text_is_read_however_it_is_stored(kind, options):
    content = as_parquet(pa.array(["ash", None, "elm"] * 3, kind), row_group_size=4, **options)
    column = read_table(content).find("a")
    assert (column.levels, column.codes.tolist()) == (("ash", "elm"), [0, -1, 1] * 3)


@pytest.mark.parametrize("cells", [[[1, 2], [3]], [{"b": 1, "c": 2}] * 2])
def test_nested_parquet_columns_are_left_out(cells):
    table = read_table(as_parquet(cells))
    assert (table.names, table.notes) == (["y"], ("Left out 'a': neither numbers nor text.",))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps a limit on memory")
@pytest.mark.parametrize(("limit", "value"), [("LEAST_MEMORY", 2**25), ("MAX_FILE_BYTES", 2**20)])
def test_a_workbook_that_repeats_a_long_text_is_refused(limit, value, monkeypatch):
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("data")
    for row in range(2000):
        sheet.write(row, 0, LONG)
    book.save(file)
    monkeypatch.setattr(workbook, limit, value)
    with pytest.raises(InputError, match="more memory than the limit"):
        read_table(file.getvalue())


@pytest.mark.parametrize(
    "content",
    [
        b"a,kind,y\r\n" + b'1.5,"x, y",2\r\n3,z,4\r\n' * 50,
        ("a kind y\n" + "1.5   é 2\n3 z 4\n" * 50).encode("utf-16"),
        as_parquet(["x", "z"] * 50),
    ],
    ids=["quotes", "UTF-16", "Parquet"],
)
def test_a_mapped_file_reads_as_its_bytes_do(content, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "SPAN_BYTES", 100)
    (tmp_path / "t").write_bytes(content)
    with (tmp_path / "t").open("rb") as file:
        tables = read_table(content), read_table(mmap(file.fileno(), 0, access=ACCESS_READ))
    copied, mapped = (
        [(c.codes if isinstance(c, TextColumn) else c.values).tolist() for c in table.columns]
        for table in tables
    )
    assert copied == mapped and len(mapped[0]) == 100
