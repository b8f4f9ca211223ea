"""The search for a minimum, as the pool sees it. A task is one point."""

import math
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import msgpack

from evopool_core.errors import option
from evopool_core.minimising.calls import COORDINATE, Call, Calling, read_outcome
from evopool_core.minimising.request import MinimiseRequest
from evopool_core.minimising.result import Best, SearchState
from evopool_core.pool.problem import Progress, StopReason
from evopool_core.pool.tasks import Result, Task
from evopool_core.vector.optimizer import LEAST_BATCH, MOST_BATCH, Optimizer

STATE_PART, GENERATION_PART = "standing", "generation"


def batch_in_force(request: MinimiseRequest) -> int | None:
    return (request.batch or LEAST_BATCH) if request.method == "default" else None


def idleness_advice(batch: int | None, workers: int) -> str | None:
    enough = min(workers, MOST_BATCH)
    if batch is None or enough <= batch:
        return None
    return (
        f"Generations of {batch} points cannot keep {workers} workers busy. A run started with "
        f"{option('batch', enough)} can, and needs more calls for the same result."
    )


class _Generation(msgspec.Struct):
    """Points go by their row, which a task carries as its slot. Any other row is out."""

    waiting: list[int]  # the next one last
    values: dict[int, float] = {}


class Minimisation:
    """All points of a generation go out at once, and the optimiser is told when all are back."""

    def __init__(self, objective: str, request: MinimiseRequest, classifier: Any = None) -> None:
        self.objective, self.request = objective, request
        self.calling = Calling(objective, request.timeout, request.seed)
        self.data = self.calling.to_bytes()
        self._optimizer = Optimizer(
            request.space().parameters,
            method=request.method,
            seed=request.seed,
            x0=request.x0,
            batch=request.batch,
            classifier=classifier,
        )
        self._target = -math.inf if request.target is None else request.target
        self._state = SearchState()
        self._has_failed = False  # not stored, so that a run that is resumed tries the point again
        self._begin_generation()

    @property
    def ending(self) -> StopReason | None:
        """A target waits for the generation's end, so that no number of workers changes `nfev`."""
        if self._has_failed:
            return "error"
        if len(self._generation.waiting) < len(self._points):
            return None
        if self._state.fun <= self._target:
            return "target"
        return None if len(self._points) else "exhausted"

    def plan(self, number: int, available: int) -> Task | None:
        if not self._generation.waiting:
            return None
        row = self._generation.waiting.pop()
        return Task(number, row, 1, self._points[row].tobytes())

    def merge(self, task: Task, result: Result) -> None:
        outcome, state, row = read_outcome(result), self._state, task.slot
        value = outcome.ranked_value
        state.failed += value == math.inf
        if outcome.drew_from:
            state.note_generators(outcome.drew_from)
        if outcome.error and not self._has_failed:
            state.failure = Call(task.payload, outcome)
        if outcome.error and self.request.on_error == "stop":
            self._has_failed = True
            return self.abandon(task)
        rank = value, state.generations, row
        if state.best is None or rank < state.best.rank:
            state.best = Best(task.payload, rank)
        values = self._generation.values
        values[row] = value
        if len(values) == len(self._points):
            self._optimizer.tell(self._points, [values[row] for row in range(len(values))])
            state.generations += 1
            self._begin_generation()
        return None

    def abandon(self, task: Task) -> None:
        self._generation.waiting.append(task.slot)
        self._generation.waiting.sort(reverse=True)

    def progress(self, evaluations: int) -> Progress:
        return Progress(evaluations, self._state.fun)

    def report(self) -> SearchState:
        return msgspec.structs.replace(self._state)

    def report_seconds(self) -> float:
        return 0.0

    def parts(self, *, changed_only: bool) -> dict[str, bytes]:
        own = {STATE_PART: self._state, GENERATION_PART: self._generation}
        encoded = {name: msgpack.encode(part) for name, part in own.items()}
        return encoded | self._optimizer.parts(changed_only=changed_only)

    def restore(self, parts: Mapping[str, bytes]) -> None:
        self._optimizer.restore(parts)
        self._begin_generation()
        self._state = msgpack.decode(parts[STATE_PART], type=SearchState)
        self._generation = msgpack.decode(parts[GENERATION_PART], type=_Generation)

    def _begin_generation(self) -> None:
        self._points = self._optimizer.ask().astype(COORDINATE)
        self._generation = _Generation(list(reversed(range(len(self._points)))))
