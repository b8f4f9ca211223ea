"""From a file's bytes to a typed table."""

from collections.abc import Collection
from importlib import import_module

from evopool_core.errors import InputError
from evopool_core.tables.table import MAX_FILE_BYTES, TOO_LARGE, Content, ReadOptions, Table


def load_reader() -> None:
    """Import the reader's libraries now, for a caller who is about to start a clock."""
    import_module("evopool_core.tables.formats")


def read_table(
    content: Content, options: ReadOptions | None = None, *, as_text: Collection[str] = ()
) -> Table:
    """Read a file, or raise `InputError`. The columns named in `as_text` are never numbers."""
    if len(content) > MAX_FILE_BYTES:
        raise InputError(TOO_LARGE)
    # Arrow is loaded only here: those who import this package for its types do not wait for it.
    from evopool_core.tables.body import to_table
    from evopool_core.tables.formats import read_grid

    options = options or ReadOptions()
    return to_table(read_grid(content, options, keep_text=bool(as_text)), options, as_text)
