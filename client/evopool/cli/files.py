"""Reading the files that a command names."""

import os
import sys
from contextlib import suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path

from evopool_core.errors import InputError
from evopool_core.tables.table import MAX_FILE_BYTES, TOO_LARGE, Content

LARGEST_COPIED_BYTES = 2**24


def read_content(name: str | Path) -> Content:
    """Read a file, or standard input for `-`. A large file is mapped, which spares a copy."""
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > MAX_FILE_BYTES:
                raise InputError(TOO_LARGE)
            if size > LARGEST_COPIED_BYTES and name != "-":
                with suppress(OSError):  # some shared folders cannot be mapped
                    return mmap(file.fileno(), 0, access=ACCESS_READ)
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {str(name)!r}: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(TOO_LARGE)
    return content
