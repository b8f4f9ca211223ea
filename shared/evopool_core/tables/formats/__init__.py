"""Tells a file's format by its first bytes, never by its name, and gets its cells."""

from evopool_core.errors import InputError
from evopool_core.tables.formats.delimited import Text
from evopool_core.tables.formats.dialect import decode
from evopool_core.tables.formats.workbook import OLD_EXCEL, ZIP, read_workbook
from evopool_core.tables.grid import Grid
from evopool_core.tables.table import Content, ReadOptions

_PARQUET = b"PAR1"
_COMPRESSED = (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")


def read_grid(content: Content, options: ReadOptions, *, keep_text: bool) -> Grid:
    """With `keep_text`, what a file has as text is not turned into numbers on the way."""
    start = content[:8]
    if start.startswith((ZIP, OLD_EXCEL)):
        return read_workbook(content[:], options, keep_text=keep_text)
    if options.sheet is not None:
        raise InputError("a sheet was named, but the file is no workbook")
    if start.startswith(_COMPRESSED):
        raise InputError("the file is compressed: unpack it first")
    if start.startswith(_PARQUET):
        from evopool_core.tables.formats.parquet import read_parquet

        return read_parquet(content)
    return Text(*decode(content, options.delimiter)).split(options, keep_text=keep_text)
