"""What a person is told on standard error while a run goes on."""

import math
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple, Self

from evopool_core.errors import inert
from evopool_core.pool.problem import Progress

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

REDRAW_SECONDS = 0.2
LOG_SECONDS = 10.0  # between lines, where standard error is no terminal


def say(message: str) -> None:
    with suppress(OSError):  # a terminal that has hung up must not cost the run its result
        print(inert(message), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    """Say something to a user of the Python interface, which is otherwise silent."""
    warnings.warn(message, RuntimeWarning, stacklevel=1)


class Voice(NamedTuple):
    """How an interface tells what is worth knowing, and warns of what must be known."""

    tell: Callable[[str], None] = say
    warn: Callable[[str], None] = say


def finish_text(seconds: float) -> str:
    """Say when a run that needs so much longer will end."""
    if seconds < 100:
        return f"about {seconds:.0f} s left"
    if seconds > 100 * 86400:
        return "months left"
    span = f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
    now = datetime.now()
    end = now + timedelta(seconds=seconds)
    return (
        f"about {span} left, until {end:{'%H:%M' if end.date() == now.date() else '%b %d %H:%M'}}"
    )


class ProgressDisplay:
    """A live line on a terminal, and a line now and then in a log. Both go to standard error."""

    def __init__(self, measure: str = "RMSE") -> None:
        self._measure = measure
        self._bar = _new_bar() if sys.stderr.isatty() else None
        self._next_time = time.monotonic() + (0 if self._bar else LOG_SECONDS)

    def __enter__(self) -> Self:
        if self._bar:
            self._task = self._bar.add_task("", total=1)
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar and self._bar.live.is_started:
            with suppress(OSError):
                self._bar.stop()

    @property
    def due(self) -> bool:
        """Whether `update` would draw, for callers to whom finding the progress is a cost."""
        return time.monotonic() >= self._next_time

    def update(
        self,
        progress: Progress,
        seconds_used: float,
        evaluations_limit: int | None,
        seconds_limit: float | None,
    ) -> None:
        if not self.due:
            return
        self._next_time = time.monotonic() + (REDRAW_SECONDS if self._bar else LOG_SECONDS)
        share = max(
            progress.evaluations / (evaluations_limit or math.inf),
            seconds_used / (seconds_limit or math.inf),
        )
        text = f"{seconds_used:.0f} s, {progress.evaluations:,} evaluations"
        if progress.evaluations:
            text += f", best {self._measure} {progress.best_error:.4g}"
        if 0 < share < 1 and seconds_used >= 1:
            text += f", {finish_text(seconds_used / share - seconds_used)}"
        if self._bar:
            with suppress(OSError):
                self._bar.update(self._task, completed=share, description=text, refresh=True)
                self._bar.start()  # only now, so that what is said while starting stays above it
        elif progress.evaluations:
            say(f"{min(share, 1):4.0%} {text}")


def _new_bar() -> "Bar":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    return Progress(
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,  # a drawing thread would take the interpreter from the search
        transient=True,
        redirect_stdout=False,
    )
