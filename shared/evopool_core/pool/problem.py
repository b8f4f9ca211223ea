"""What the pool needs from a problem.

Of the five steps, `prepare` is the problem's constructor, `plan`, `merge` and `report` are
methods, and `evolve` belongs to an `Evolver`, which a worker builds from the problem's `data`.
"""

from collections.abc import Mapping
from typing import Literal, Protocol, TypeVar

import msgspec

from evopool_core.pool.tasks import Result, StopFlag, Task

StopReason = Literal[
    "evaluations",
    "seconds",
    "exact",
    "target",
    "exhausted",
    "patience",
    "callback",
    "error",
    "interrupted",
    "cancelled",
]
Report_co = TypeVar("Report_co", covariant=True)


class Progress(msgspec.Struct, frozen=True):
    """A cheap look at a search, to which a problem may add fields. The error is the workers'."""

    evaluations: int
    best_error: float


class Evolver(Protocol):
    """Holds one run's data. Any number of threads may call `evolve` at once."""

    def evolve(self, task: Task, stop: StopFlag) -> Result:
        """Do a task. A result cut short by `stop` is valid, but not the task's true result."""


class Problem(Protocol[Report_co]):
    """The state of one search. It changes only in `plan`, `merge`, `abandon` and `restore`."""

    @property
    def data(self) -> bytes:
        """All that an `Evolver` needs besides a task."""

    @property
    def ending(self) -> StopReason | None:
        """Why the search must end whatever its budget, if it must."""

    def plan(self, number: int, available: int) -> Task | None:
        """Make the task with this number, allowed at most `available` evaluations, if any."""

    def merge(self, task: Task, result: Result) -> None:
        """Take a result in. An invalid one raises `InvalidResultError` and changes nothing."""

    def abandon(self, task: Task) -> None:
        """Forget a task that will never be merged."""

    def progress(self, evaluations: int) -> Progress: ...

    def report(self) -> Report_co:
        """Rescore the best so far. Another thread may call this while the search goes on."""

    def report_seconds(self) -> float:
        """Estimate how long `report` takes, so that a time limit can leave room for it."""

    def parts(self, *, changed_only: bool) -> dict[str, bytes]:
        """Serialise the state in named parts: all, or those changed since the last call."""

    def restore(self, parts: Mapping[str, bytes]) -> None:
        """Take the state that `parts` gave, on a problem prepared from the same input."""
