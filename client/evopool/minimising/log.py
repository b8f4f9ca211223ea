"""The CSV file with a row for each call."""

import csv
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from evopool.cli.files import check_writable
from evopool_core.errors import InputError
from evopool_core.vector.space import Space

OUTCOME_COLUMNS = ["value", "seconds", "error"]
LONGEST_HEADER = 2**20


def check_log(path: Path | None, checkpoint: Path | None = None) -> None:
    """Refuse a path before the run. A log replaces an earlier log, and no other file."""
    check_writable(path, checkpoint)
    if path and path.is_file():
        with path.open("rb") as file:
            header = file.readline(LONGEST_HEADER)
        if header and not header.rstrip().endswith(",".join(OUTCOME_COLUMNS).encode()):
            raise InputError(f"{str(path)!r} is not a log of calls, and is left as it is")


class CallLog:
    def __init__(self, path: Path, space: Space, *, goes_on: bool = False) -> None:
        has_header = goes_on and path.is_file() and path.stat().st_size > 0
        self._file = path.open("a" if goes_on else "w", 1, encoding="utf-8", newline="")
        self._writer = csv.writer(self._file, lineterminator="\n")
        self._space = space
        if not has_header:
            self._writer.writerow([*map(_as_text, space.names), *OUTCOME_COLUMNS])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # the row that could not be written has raised already
            self._file.close()

    def write(self, x: Sequence[float], value: float | None, seconds: float, error: str) -> None:
        pairs = zip(self._space.parameters, x, strict=True)
        cells = [int(number) if each.scale == "int" else number for each, number in pairs]
        self._writer.writerow(
            [*cells, None if error else value, round(seconds, 6), _as_text(error)]
        )


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a cell for a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
