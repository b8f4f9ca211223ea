"""Tells a file's format by its first bytes, never by its name, and gets its cells."""

from evopool_core.errors import InputError
from evopool_core.tables.formats.delimited import Text
from evopool_core.tables.formats.dialect import decode
from evopool_core.tables.formats.workbook import OLD_EXCEL, ZIP, read_workbook
from evopool_core.tables.grid import Grid
from evopool_core.tables.reading import Reading
from evopool_core.tables.table import Content

_PARQUET = b"PAR1"
_COMPRESSED = (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")


def read_grid(content: Content, reading: Reading) -> Grid:
    start, options = content[:8], reading.options
    if start.startswith((ZIP, OLD_EXCEL)):
        return read_workbook(content[:], reading)
    if options.sheet is not None:
        raise InputError("a sheet was named, but the file is no workbook")
    if start.startswith(_COMPRESSED):
        raise InputError("the file is compressed: unpack it first")
    if start.startswith(_PARQUET):
        from evopool_core.tables.formats.parquet import read_parquet

        return read_parquet(content, reading.rules)
    names = reading.fitted.units if reading.fitted else {}
    text, delimiter, quote = decode(content, options.delimiter, names)
    return Text(text, delimiter, quote).split(reading, delimiter)
