"""The one reader of users' files.

`formats` picks one of `delimited`, `workbook` and `parquet`, where libraries split it into cells.
`header` finds the table among them, and `columns` decides what each column holds.
"""

from evopool_core.tables.reader import load_reader, read_table
from evopool_core.tables.table import MAX_FILE_BYTES, Content, ReadOptions, Table

__all__ = ["MAX_FILE_BYTES", "Content", "ReadOptions", "Table", "load_reader", "read_table"]
