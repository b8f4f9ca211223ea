"""One run: a problem, its budget, and the tasks that are out."""

from collections.abc import Mapping
from typing import Generic, Literal, TypeVar

import msgspec
from msgspec import msgpack

from evopool_core.errors import InputError
from evopool_core.pool.budget import Budget, check_spending
from evopool_core.pool.problem import Problem, Progress
from evopool_core.pool.tasks import Result, Task

FORMAT_VERSION = 1  # of the serialised pool, the problem's own parts included
LEDGER_PART = "ledger"
HISTORY_PART = "history"
HISTORY_GROWTH = 1.02  # a point for each 2% more evaluations keeps a history short

StopReason = Literal["evaluations", "seconds", "exact", "interrupted", "cancelled"]
Findings = TypeVar("Findings")


class Ledger(msgspec.Struct):
    """Where a run stands. The tasks numbered from `merged` up to `planned` are out."""

    budget: Budget
    seconds: float | None
    seconds_used: float = 0.0
    merged: int = 0
    planned: int = 0
    stop_reason: StopReason | None = None
    version: int = FORMAT_VERSION


class _Versioned(msgspec.Struct):
    version: int


def task_part(number: int) -> str:
    return f"task/{number}"


class Pool(Generic[Findings]):
    """Merges strictly in task order, so a run's course never depends on who did the work."""

    def __init__(
        self, problem: Problem[Findings], evaluations: int | None, seconds: float | None
    ) -> None:
        self.problem = problem
        self.ledger = Ledger(Budget(evaluations), seconds)
        self.tasks: dict[int, Task] = {}
        self.history: list[Progress] = []
        self._changed: set[str] = set()

    def plan(self) -> list[Task]:
        """Reserve budget for as many new tasks as there can be; end the run if it is over."""
        ledger, planned = self.ledger, []
        if ledger.stop_reason is None and self.problem.solved:
            self.end("exact")
        while ledger.stop_reason is None and ledger.budget.available > 0:
            task = self.problem.plan(ledger.planned, ledger.budget.available)
            if task is None:
                break
            ledger.budget.reserve(task.allowance)
            ledger.planned += 1
            self.tasks[task.number] = task
            self._changed.add(task_part(task.number))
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
        last_noted = self.history[-1].evaluations if self.history else 0
        if self.ledger.budget.spent >= HISTORY_GROWTH * last_noted:
            self._note_progress()

    def end(self, reason: StopReason) -> None:
        """Stop the run. The tasks that are still out are discarded uncharged."""
        for task in list(self.tasks.values()):
            self.problem.abandon(task)
            self._close(task, 0)
        self.ledger.stop_reason = reason
        if not self.history or self.history[-1].evaluations < self.ledger.budget.spent:
            self._note_progress()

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
        for name in self._changed:
            part = self.history if name == HISTORY_PART else self.tasks.get(int(name[5:]))
            changes[name] = None if part is None else msgpack.encode(part)
        self._changed.clear()
        return changes | self.problem.parts(changed_only=True)

    def restore(self, parts: Mapping[str, bytes]) -> None:
        """Go back to a serialised state of this run."""
        version = msgpack.decode(parts[LEDGER_PART], type=_Versioned).version
        if version != FORMAT_VERSION:
            raise InputError(
                f"the stored run has format version {version}, and this evopool reads version "
                f"{FORMAT_VERSION}; upgrade evopool"
            )
        self.ledger = msgpack.decode(parts[LEDGER_PART], type=Ledger)
        stored_history = parts.get(HISTORY_PART)
        self.history = msgpack.decode(stored_history, type=list[Progress]) if stored_history else []
        self.tasks = {
            number: msgpack.decode(parts[task_part(number)], type=Task)
            for number in range(self.ledger.merged, self.ledger.planned)
        }
        self._changed.clear()
        self.problem.restore(parts)

    def _close(self, task: Task, spent: int) -> None:
        self.ledger.budget.settle(task.allowance, spent)
        self.ledger.merged += 1
        del self.tasks[task.number]
        self._changed.add(task_part(task.number))

    def _note_progress(self) -> None:
        self.history.append(self.progress())
        self._changed.add(HISTORY_PART)
