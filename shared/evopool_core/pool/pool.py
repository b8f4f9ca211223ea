"""One run: a problem, its budget, and the tasks that are out."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import msgpack, structs

from evopool_core.errors import InvalidResultError
from evopool_core.pool.budget import Budget, check_spending
from evopool_core.pool.problem import Problem, Progress, StopReason
from evopool_core.pool.tasks import Result, Task
from evopool_core.versions import Format

# A problem reads its own earlier parts, and the pool's own are still as in version 1.
FORMAT = Format("stored run", (lambda parts: parts,))
LEDGER_PART = "ledger"
HISTORY_PART = "history"
HISTORY_GROWTH = 1.02  # a point for each 2% more evaluations keeps a history short

Report = TypeVar("Report")


class Ledger(msgspec.Struct):
    """Where a run stands."""

    budget: Budget
    seconds: float | None
    seconds_used: float = 0.0
    merged: int = 0
    planned: int = 0
    stop_reason: StopReason | None = None
    version: int = FORMAT.version

    @property
    def out(self) -> range:
        """The numbers of the tasks that are out."""
        return range(self.merged, self.planned)


class _Versioned(msgspec.Struct):
    version: int


def task_part(number: int) -> str:
    return f"task/{number}"


class Pool(Generic[Report]):
    """Merges strictly in task order, so a run's course never depends on who did the work."""

    def __init__(
        self, problem: Problem[Report], evaluations: int | None, seconds: float | None
    ) -> None:
        self.problem = problem
        self.ledger = Ledger(Budget(evaluations), seconds)
        self.tasks: dict[int, Task] = {}
        self.history: list[dict[str, Any]] = []  # the fields of a `Progress` for each point
        self._stored_tasks, self._stored_history = range(0), 0  # as of the last `changes`

    def plan(self) -> list[Task]:
        """Reserve budget for as many new tasks as there can be; end the run if it is over."""
        ledger, planned = self.ledger, []
        if ledger.stop_reason is None and (reason := self.problem.ending):
            self.end(reason)
        while ledger.stop_reason is None and ledger.budget.available > 0:
            task = self.problem.plan(ledger.planned, ledger.budget.available)
            if task is None:
                break
            ledger.budget.reserve(task.allowance)
            ledger.planned += 1
            self.tasks[task.number] = task
            planned.append(task)
        if ledger.stop_reason is None and not self.tasks:
            self.end("evaluations")
        return planned

    def merge(self, result: Result) -> None:
        """Take in the result whose turn it is. An invalid one raises and changes nothing."""
        if result.number != self.ledger.merged or result.number not in self.tasks:
            raise ValueError(f"it is not the turn of task {result.number}")
        task = self.tasks[result.number]
        check_spending(task.allowance, result.spent)
        self.problem.merge(task, result)
        self._close(task, result.spent)
        last_noted = self.history[-1]["evaluations"] if self.history else 0
        if self.ledger.budget.spent >= HISTORY_GROWTH * last_noted:
            self.history.append(structs.asdict(self.progress()))

    def end(self, reason: StopReason, last_results: Sequence[Result] = ()) -> None:
        """Stop the run. A task that is out, with no valid result here, is discarded uncharged."""
        results = {result.number: result for result in last_results}
        for task in list(self.tasks.values()):
            if task.number in results:
                with suppress(InvalidResultError):
                    self.merge(results[task.number])
                    continue
            self.problem.abandon(task)
            self._close(task, 0)
        self.ledger.stop_reason = reason
        if not self.history or self.history[-1]["evaluations"] < self.ledger.budget.spent:
            self.history.append(structs.asdict(self.progress()))

    def extend(self, evaluations: int | None, seconds: float | None) -> None:
        """Let an ended run go on for this much more. A limit that is not given is lifted."""
        ledger = self.ledger
        ledger.budget.limit = None if evaluations is None else ledger.budget.spent + evaluations
        ledger.seconds = None if seconds is None else ledger.seconds_used + seconds
        ledger.stop_reason = None

    def progress(self) -> Progress:
        return self.problem.progress(self.ledger.budget.spent)

    def parts(self) -> dict[str, bytes]:
        """Serialise the whole run."""
        own = {LEDGER_PART: self.ledger, HISTORY_PART: self.history}
        tasks = {task_part(number): task for number, task in self.tasks.items()}
        encoded = {name: msgpack.encode(part) for name, part in (own | tasks).items()}
        return encoded | self.problem.parts(changed_only=False)

    def changes(self) -> dict[str, bytes | None]:
        """Serialise the parts that changed since the last call. None means the part is gone."""
        changes: dict[str, bytes | None] = {LEDGER_PART: msgpack.encode(self.ledger)}
        stored, out = self._stored_tasks, self.ledger.out
        for number in range(stored.start, min(stored.stop, out.start)):
            changes[task_part(number)] = None
        for number in range(max(stored.stop, out.start), out.stop):
            changes[task_part(number)] = msgpack.encode(self.tasks[number])
        if len(self.history) > self._stored_history:
            changes[HISTORY_PART] = msgpack.encode(self.history)
        self._stored_tasks, self._stored_history = out, len(self.history)
        return changes | self.problem.parts(changed_only=True)

    def restore(self, parts: Mapping[str, bytes]) -> None:
        """Go back to a serialised state of this run."""
        version = msgpack.decode(parts[LEDGER_PART], type=_Versioned).version
        parts = FORMAT.upgrade(parts, version)
        self.ledger = msgpack.decode(parts[LEDGER_PART], type=Ledger)
        self.ledger.version = FORMAT.version
        stored_history = parts.get(HISTORY_PART)
        self.history = msgpack.decode(stored_history) if stored_history else []
        self.tasks = {
            number: msgpack.decode(parts[task_part(number)], type=Task)
            for number in self.ledger.out
        }
        self._stored_tasks, self._stored_history = self.ledger.out, len(self.history)
        self.problem.restore(parts)

    def _close(self, task: Task, spent: int) -> None:
        self.ledger.budget.settle(task.allowance, spent)
        self.ledger.merged += 1
        del self.tasks[task.number]
