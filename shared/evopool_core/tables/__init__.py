"""The one reader of users' files: `cells` splits, `header` finds the table, `typing` types it."""

from evopool_core.tables.reader import read_table
from evopool_core.tables.table import MAX_FILE_BYTES, ReadOptions, Table

__all__ = ["MAX_FILE_BYTES", "ReadOptions", "Table", "read_table"]
