"""From a file's bytes to a typed table."""

import csv

import numpy as np

from evopool_core.errors import InputError
from evopool_core.tables.table import NumberColumn, ReadOptions, Table


def read_table(content: bytes, options: ReadOptions | None = None) -> Table:
    """Read a CSV file of numbers under a header, or raise `InputError`."""
    try:
        header, *rows = csv.reader(content.decode().splitlines())
        values = np.array(rows, dtype=np.float64).reshape(-1, len(header))
    except (ValueError, csv.Error) as error:
        raise InputError(f"the file is not a table of numbers: {error}") from None
    return Table(tuple(map(NumberColumn, header, values.T)), len(values))
