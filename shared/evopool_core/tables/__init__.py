"""The one reader of users' files.

`formats` has libraries split a file into cells, and finds the header among them. `body` drops the
rows that are no data, and `columns` decides what each column holds.
"""

from evopool_core.tables.reader import load_reader, read_table
from evopool_core.tables.table import MAX_FILE_BYTES, Content, ReadOptions, Table

__all__ = ["MAX_FILE_BYTES", "Content", "ReadOptions", "Table", "load_reader", "read_table"]
