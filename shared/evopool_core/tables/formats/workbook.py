"""Gets a workbook's cells. As text, a sheet goes the same way as any other table.

A small workbook can repeat a long text, or span empty cells, until it fills any memory. calamine
does that in one call, and aborts when it cannot. So it runs in a process of its own, under a limit.
"""

import io
import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

from evopool_core.errors import InputError, option
from evopool_core.tables.formats.delimited import Text
from evopool_core.tables.grid import Grid
from evopool_core.tables.reading import Reading
from evopool_core.tables.table import MAX_FILE_BYTES, UNPACKS_TOO_LARGE, quoted

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
LEAST_MEMORY, MOST_MEMORY, MEMORY_PER_BYTE = 2 * 2**30, 8 * 2**30, 40
_UNREADABLE = "the file is damaged, locked, too large or no workbook"


def read_workbook(content: bytes, reading: Reading) -> Grid:
    """Take the sheet that was named, or else the first that could be the table."""
    about, _, text = _converted(content, reading).partition(b"\n")
    names, candidates, uncalculated = json.loads(about)
    sheet = reading.options.sheet
    if not candidates and sheet is not None:
        raise InputError(f"there is no sheet {sheet!r}: the sheets are {quoted(names)}")
    if not candidates:
        raise InputError("the workbook is empty")
    chosen, *others = candidates
    if others and reading.fitted and reading.fitted.sheet:
        raise InputError(
            f"the model was fitted on the sheet {reading.fitted.sheet!r}, which this workbook "
            f"lacks: pick {quoted(candidates, 'or')} with {option('sheet')}"
        )
    how = option("sheet")
    notes = [f"Read the sheet {chosen!r}; {how} picks {quoted(others, 'or')}."] if others else []
    grid = Text(text, ",", '"', "row").split(reading, None)
    grid = replace(grid, sheets=tuple(names), sheet=chosen)
    return replace(grid, notes=notes + grid.notes, uncalculated=dict(uncalculated))


def _converted(content: bytes, reading: Reading) -> bytes:
    options, fitted = reading.options, reading.fitted
    settings = {
        "wanted": options.sheet and options.sheet[:200],
        "preferred": fitted and fitted.sheet and fitted.sheet[:200],
        "decimal": options.decimal or reading.remembered_decimal(None) or ".",
        "fill_merged": reading.rules.fill_merged_cells,
        "find_uncalculated": reading.rules.refuse_uncalculated_cells,
        "most_memory": min(LEAST_MEMORY + MEMORY_PER_BYTE * _unpacked_bytes(content), MOST_MEMORY),
        "most_characters": MAX_FILE_BYTES,
    }
    program = [sys.executable, "-P", str(Path(__file__).with_name("sheet_to_text.py"))]
    done = subprocess.run([*program, json.dumps(settings)], input=content, capture_output=True)
    if done.returncode == 0:
        return done.stdout
    said = done.stderr.decode(errors="replace").strip()
    if "MemoryError" in said or "memory allocation" in said:
        raise InputError("the workbook's cells take more memory than the limit for its size")
    cause = said.rpartition("\n")[2].partition(": ")[2]
    raise InputError(f"{_UNREADABLE}: {cause}")


def _unpacked_bytes(content: bytes) -> int:
    if not content.startswith(ZIP):
        return len(content)
    try:
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(f"{_UNREADABLE}: {error}") from None
    if size > MAX_FILE_BYTES:
        raise InputError(UNPACKS_TOO_LARGE)
    return size
