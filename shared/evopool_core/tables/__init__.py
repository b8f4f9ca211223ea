"""The one reader of users' files.

`formats`, `dialect` and `delimited` let libraries decode a file and split it into cells.
`header` finds the table among them, and `columns` decides what each column holds.
"""

from evopool_core.tables.reader import load_reader, read_table
from evopool_core.tables.table import MAX_FILE_BYTES, ReadOptions, Table

__all__ = ["MAX_FILE_BYTES", "ReadOptions", "Table", "load_reader", "read_table"]
