"""The CSV file with a row for each call."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from evopool.outputs import LOG, check_writable, head, locked, set_aside
from evopool_core.errors import inert
from evopool_core.minimising.request import MinimiseRequest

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
        self,
        path: Path,
        request: MinimiseRequest,
        tell: Callable[[str], None],
        *,
        goes_on: bool = False,
    ) -> None:
        self._space, self._outputs = request.space(), request.outputs()
        self._further = [name for name in self._outputs if name != "value"]
        self._further += ["residuals"] * request.residuals
        header = [*map(as_text, self._space.names), *self._further, *OUTCOME_COLUMNS]
        old = io.StringIO(head(path).decode(errors="replace"), newline="")
        adds = next(csv.reader(old), None) == header and goes_on
        if not adds and old.read(1):
            tell(f"The earlier log is kept as {set_aside(path)}.")
        self._file = path.open("a" if adds else "w", 1, encoding="utf-8", newline="")
        self._writer = csv.writer(self._file, lineterminator="\n")
        if not adds:
            self._writer.writerow(header)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # the row that could not be written has raised already
            self._file.close()

    def write(
        self,
        x: Sequence[float],
        value: float | None,
        seconds: float,
        error: str,
        outputs: Sequence[float | None],
        residuals: Sequence[float] | None,
    ) -> None:
        values = [
            each.value(number) for each, number in zip(self._space.parameters, x, strict=True)
        ]
        cells = [as_text(each) if isinstance(each, str) else each for each in values]
        further = {"residuals": residuals and str(list(residuals))} | dict(
            zip(self._outputs, outputs, strict=False)
        )
        ending = None if error else value, round(seconds, 6), as_text(error)
        self._writer.writerow([*cells, *map(further.get, self._further), *ending])


def as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a cell for a formula, and a terminal for a command."""
    return inert(f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t")) else cell)
