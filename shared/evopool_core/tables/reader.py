"""From a file's bytes to a typed table."""

from importlib import import_module

from evopool_core.errors import InputError
from evopool_core.tables.reading import RULES, FittedTable, Reading, Rules
from evopool_core.tables.table import MAX_FILE_BYTES, TOO_LARGE, Content, ReadOptions, Table


def load_reader() -> None:
    """Import the reader's libraries now, for a caller who is about to start a clock."""
    import_module("evopool_core.tables.formats")


def read_table(
    content: Content,
    options: ReadOptions | None = None,
    rules: Rules = RULES,
    fitted: FittedTable | None = None,
) -> Table:
    """Read a file, or raise `InputError`. With `fitted`, it is read for that model to predict."""
    if len(content) > MAX_FILE_BYTES:
        raise InputError(TOO_LARGE)
    # Arrow is loaded only here: those who import this package for its types do not wait for it.
    from evopool_core.tables.body import to_table
    from evopool_core.tables.formats import read_grid

    reading = Reading(options or ReadOptions(), rules, fitted)
    return to_table(read_grid(content, reading), reading)
