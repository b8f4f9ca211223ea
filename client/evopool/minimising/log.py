"""The CSV file with a row for each call."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from evopool.outputs import LOG, check_writable, head, locked, set_aside
from evopool_core.errors import inert
from evopool_core.vector.space import Space

OUTCOME_COLUMNS = ["value", "seconds", "error"]


@contextmanager
def claimed(log: Path | None, checkpoint: Path | None = None) -> Iterator[None]:
    """Hold a minimisation's files for it alone, or refuse them before any call is made."""
    check_writable(log, LOG, checkpoint)
    check_writable(checkpoint, None)
    with locked(checkpoint, log):
        yield


class CallLog:
    """A run that `goes_on` adds to its log. Any other log that holds calls is renamed first."""

    def __init__(
        self, path: Path, space: Space, tell: Callable[[str], None], *, goes_on: bool = False
    ) -> None:
        header = [*map(_as_text, space.names), *OUTCOME_COLUMNS]
        old = csv.reader(io.StringIO(head(path).decode(errors="replace"), newline=""))
        adds = next(old, None) == header and goes_on
        if not adds and next(old, None):
            tell(f"The earlier log is kept as {set_aside(path)}.")
        self._file = path.open("a" if adds else "w", 1, encoding="utf-8", newline="")
        self._writer = csv.writer(self._file, lineterminator="\n")
        self._space = space
        if not adds:
            self._writer.writerow(header)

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
    """Keep a spreadsheet from taking a cell for a formula, and a terminal for a command."""
    return inert(f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t")) else cell)
