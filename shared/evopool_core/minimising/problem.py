"""The search for a minimum, as the pool sees it. A task is one point."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import msgpack, structs

from evopool_core.errors import option
from evopool_core.minimising.calls import (
    COORDINATE,
    Call,
    Calling,
    Outcome,
    failure,
    read_outcome,
    repeated,
)
from evopool_core.minimising.request import MinimiseRequest
from evopool_core.minimising.result import Best, Findings, SearchState
from evopool_core.pool.problem import Progress, StopReason
from evopool_core.pool.tasks import Result, Task
from evopool_core.vector.archive import Observation
from evopool_core.vector.found import Found
from evopool_core.vector.optimizer import MOST_BATCH, Optimizer
from evopool_core.vector.replicates import differ

STATE_PART, GENERATION_PART = "standing", "generation"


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
    outcomes: dict[int, Outcome] = {}
    values: dict[int, float] = {}  # which a run of release 0.1 stored in place of outcomes


class Minimisation:
    """All points of a generation go out at once, and the optimiser is told when all are back."""

    def __init__(
        self,
        objective: str,
        request: MinimiseRequest,
        classifier: Any = None,
        constraints: Sequence[Any] = (),
    ) -> None:
        """`constraints` are SciPy's objects, which a request cannot hold."""
        self.objective, self.request, space = objective, request, request.space()
        checks_noise = request.noisy is None and request.method == "default"
        self.optimizer = Optimizer(
            space.parameters,
            noisy="check" if checks_noise else request.noisy,
            constraints=[*request.constraints, *constraints],
            classifier=classifier,
            **request.model_dump(
                include={"method", "seed", "x0", "batch", "residuals", "maximize"}
            ),
        )
        self.optimizer.take(*request.known_calls())
        by_name = space.parameters if request.by_name or request.command else ()
        outputs = self.optimizer.constraints.outputs
        self.calling = Calling(
            objective, request.timeout, request.seed, by_name, outputs, request.residuals
        )
        self.data = self.calling.to_bytes()
        self.after_generation: Callable[[], bool] = lambda: False  # tells whether to stop
        self._sign = -1 if request.maximize else 1
        self._target = -math.inf if request.target is None else self._sign * request.target
        self._state = SearchState()
        self._found: Found | None = None
        self._residual_count = 0
        self._stop: StopReason | None = None  # not stored, so that a resumed run tries again
        self._begin_generation()

    @property
    def ending(self) -> StopReason | None:
        """A target waits for the generation's end, so that no number of workers changes `nfev`."""
        state, found, patience = self._state, self._found, self.request.patience
        if self._stop or len(self._generation.waiting) < len(self._points):
            return self._stop
        is_sure = found and (found.error is not None or not self.may_be_noisy)  # and not lucky
        if found and is_sure and found.is_feasible and found.value <= self._target:
            return "target"
        if patience and state.calls - state.last_gain >= patience:
            return "patience"
        return None if len(self._points) else "exhausted"

    @property
    def may_be_noisy(self) -> bool:
        noise = self.optimizer.engine.noise
        return noise.is_noisy or noise.is_pending

    def plan(self, number: int, available: int) -> Task | None:
        if not self._generation.waiting:
            return None
        row = self._generation.waiting.pop()
        point = self._points[row].tobytes()
        if self._is_repeat[row]:
            point = repeated(point, self._state.generations)
        return Task(number, row, 1, point)

    def merge(self, task: Task, result: Result) -> None:
        outcome, state, row = self._vetted(read_outcome(result)), self._state, task.slot
        if outcome.drew_from:
            state.note_generators(outcome.drew_from)
        if outcome.error and not self._stop:
            state.failure = Call(task.payload, outcome)
        if outcome.error and self.request.on_error == "stop":
            state.failed, self._stop = state.failed + 1, "error"
            return self.abandon(task)
        call = self._take(row, structs.replace(outcome, trace=""))
        state.calls, state.failed = state.calls + 1, state.failed + (call.value == math.inf)
        rank = call.value, state.generations, row
        if state.best is None or rank < state.best.rank:
            state.best = Best(task.payload, rank)
        if is_whole := len(self._calls) == len(self._points):
            self._end_generation()
        self._note_gain()
        if is_whole and self.after_generation():
            self._stop = self._stop or "callback"
        return None

    def abandon(self, task: Task) -> None:
        self._generation.waiting.append(task.slot)
        self._generation.waiting.sort(reverse=True)

    def progress(self, evaluations: int) -> Progress:
        found = self._found
        return Progress(
            evaluations, self._sign * (found.value if found and found.is_feasible else math.inf)
        )

    def report(self) -> Findings:
        return Findings(structs.replace(self._state), self._found)

    def report_seconds(self) -> float:
        return 0.0

    def parts(self, *, changed_only: bool) -> dict[str, bytes]:
        own = {STATE_PART: self._state, GENERATION_PART: self._generation}
        encoded = {name: msgpack.encode(part) for name, part in own.items()}
        return encoded | self.optimizer.parts(changed_only=changed_only)

    def restore(self, parts: Mapping[str, bytes]) -> None:
        self.optimizer.restore(parts)
        self._begin_generation()
        self._state = msgpack.decode(parts[STATE_PART], type=SearchState)
        stored = msgpack.decode(parts[GENERATION_PART], type=_Generation)
        self._generation.waiting = stored.waiting
        earlier = {row: Outcome(value, 0.0) for row, value in stored.values.items()}
        for row, outcome in (earlier | stored.outcomes).items():
            self._take(row, outcome)

    def _vetted(self, outcome: Outcome) -> Outcome:
        """A call whose outputs do not fit those of the others has failed."""
        if outcome.ranked_value == math.inf:
            return outcome
        count, is_torn = divmod(len(outcome.residuals), COORDINATE.itemsize)
        calling = self.calling
        if (
            is_torn
            or bool(count) != calling.residuals
            or len(outcome.outputs) != len(calling.outputs)
        ):
            return failure("did not give the outputs that were asked for", outcome.seconds)
        if count and count != (expected := self._residual_count or count):
            return failure(f"returned {count} residuals, and before {expected}", outcome.seconds)
        return outcome

    def _take(self, row: int, outcome: Outcome) -> Observation:
        """Keep a call until the generation is whole. A budget may end before, so it counts now."""
        (call,) = self.optimizer.observe(self._points[row : row + 1], [outcome.reply()])
        self._generation.outcomes[row], self._calls[row], found = outcome, call, self._found
        self._residual_count = self._residual_count or len(outcome.residuals) // COORDINATE.itemsize
        if found is None or (found.error is None and call.rank < found.rank):
            self._found = Found.of(call, found)
        return call

    def _end_generation(self) -> None:
        if self._found and self._found.value <= self._target:
            self.optimizer.engine.noise.hasten()
        self.optimizer.engine.take([self._calls[row] for row in range(len(self._points))])
        self._state.generations += 1
        self._begin_generation()

    def _note_gain(self) -> None:
        state, found = self._state, self._found
        is_better = found and (found.rank[0], found.value + (found.error or 0)) < state.record
        if found and is_better and any(map(differ, found.rank, state.record)):
            state.last_gain, state.record = state.calls, found.rank

    def _begin_generation(self) -> None:
        engine = self.optimizer.engine
        self._points = engine.waiting().astype(COORDINATE)
        self._is_repeat = engine.is_repeat(self._points)
        self._generation = _Generation(list(reversed(range(len(self._points)))))
        self._calls: dict[int, Observation] = {}
        self._found, self._residual_count = engine.found(), engine.residual_count
