"""A minimisation from this process, as both the command line and `minimize` run it."""

import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from evopool.executors import ExecutorWorkers
from evopool.minimising.log import CallLog
from evopool.minimising.recording import RecordedWorkers
from evopool.minimising.saving import Saver
from evopool.progress import ProgressDisplay, Voice
from evopool_core.minimising.calls import Call, Caller, Calling, exception_text
from evopool_core.minimising.objective import Objective
from evopool_core.minimising.problem import Minimisation
from evopool_core.minimising.request import MinimiseRequest
from evopool_core.minimising.result import Minimum, point_text
from evopool_core.minimising.workers import (
    STANDARD_ERROR,
    InlineEvolver,
    InlineWorkers,
    Processes,
    ProcessEvolver,
    ProcessWorkers,
    has_processes,
)
from evopool_core.pool.local import CtrlC, Workers, run_on
from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import Evolver
from evopool_core.vector.optimizer import MOST_BATCH, USUAL_BATCH


@dataclass(frozen=True)
class Arrangement:
    """Where the calls are made and noted. Only a request without a batch depends on it."""

    jobs: int = 1
    executor: Executor | None = None
    apart: bool = False  # even one job gets a process, and what it prints goes to standard error
    log: Path | None = None
    saver: Saver | None = None
    same_objective: bool = False
    voice: Voice = field(default_factory=Voice)

    def default_batch(self) -> int:
        """A resumed run keeps its own. An executor does not tell how many workers it has."""
        if self.saver and (earlier := self.saver.earlier_request) and earlier.batch:
            return earlier.batch
        return USUAL_BATCH if self.executor else min(self.jobs, MOST_BATCH)


class LocalMinimisation:
    def __init__(
        self,
        objective: Objective,
        request: MinimiseRequest,
        arrangement: Arrangement,
        classifier: Any = None,
        constraints: Sequence[Any] = (),
        callback: Callable[[Minimum], object] | None = None,
    ) -> None:
        if request.method == "default" and request.batch is None:
            request = request.model_copy(update={"batch": arrangement.default_batch()})
        self._objective, self._request, self._arrangement = objective, request, arrangement
        self.problem = problem = Minimisation(objective.name, request, classifier, constraints)
        if callback:
            problem.after_generation = partial(self._wants_to_stop, callback)
        self._calling = problem.calling
        self.pool = Pool(problem, request.budget(), request.seconds)
        self.is_resumed = arrangement.saver is not None and arrangement.saver.resume(
            self.pool, request, same_objective=arrangement.same_objective
        )
        self.failure: Call | None = None  # after `run`: the call that stopped it, if one did
        self.cause: BaseException | None = None  # and the exception, if it is in this process
        self._caller: Caller | None = None
        self._warned = 0

    def run(self, display: ProgressDisplay | None = None) -> Minimum:
        pool, request, ledger = self.pool, self._request, self.pool.ledger
        saver, ctrl_c, started = self._arrangement.saver, CtrlC(), time.monotonic()

        def watch(_: bool) -> None:
            if saver:
                saver.save(pool, request, now=False)
            self._pass_warnings_on()
            if display and display.due:
                limits = ledger.budget.limit, ledger.seconds
                display.update(pool.progress(), ledger.seconds_used, *limits)

        with ExitStack() as stack:
            workers = self._start_workers(ctrl_c, stack)
            stack.callback(workers.stop)
            ledger.seconds_used += time.monotonic() - started
            if saver and self.is_resumed and not self._arrangement.same_objective:
                saver.verify(self.problem, workers)
            recorded = RecordedWorkers(
                workers, stack.enter_context(ctrl_c), self._log(stack), saver
            )
            run_on(pool, recorded, watch, ctrl_c)
            if saver:
                saver.save(pool, request, now=True)
        self._pass_warnings_on()
        return self._conclude(recorded)

    def _minimum(self) -> Minimum:
        return Minimum.of(
            self._objective.name, self._request, self.pool.ledger, self.problem.report()
        )

    def _wants_to_stop(self, callback: Callable[[Minimum], object]) -> bool:
        minimum = self._minimum()
        try:  # the pool has yet to count the call that is being merged
            callback(minimum.model_copy(update={"nfev": minimum.nfev + 1}))
        except StopIteration:
            return True
        return False

    def _pass_warnings_on(self) -> None:
        """They are given at once, since the run may have hours to go."""
        for message in self.pool.problem.report().state.warnings[self._warned :]:
            self._warned += 1
            self._arrangement.voice.warn(message)

    def _conclude(self, recorded: RecordedWorkers) -> Minimum:
        minimum = self._minimum()
        if recorded.breakdown:
            self.cause, tasks = recorded.breakdown
            error = f"the calls could not go on: {exception_text(self.cause)}"
            if tasks:
                point = point_text(self._request.space(), tasks[0].payload)
                error += f". {len(tasks)} had no result, the first at {point}"
            return minimum.stopped_by(error)
        if minimum.stop_reason == "error":
            self.failure = self.problem.report().state.failure
            self.cause = self._caller.last_raised if self._caller else None
        return minimum

    def _start_workers(self, ctrl_c: CtrlC, stack: ExitStack) -> Workers:
        objective, how, calling = self._objective, self._arrangement, self._calling
        if how.executor:
            return ExecutorWorkers(how.executor, partial(_evolver, objective, calling), b"")
        if how.jobs > 1 or calling.timeout or (how.apart and has_processes()):
            processes = Processes(objective, STANDARD_ERROR if how.apart else None)
            return ProcessWorkers(processes, how.jobs, calling)
        if how.apart:
            stack.enter_context(redirect_stdout(sys.stderr))
        self._caller = objective.load()
        return InlineWorkers(self._caller, calling, ctrl_c)

    def _log(self, stack: ExitStack) -> CallLog | None:
        how = self._arrangement
        if how.log is None:
            return None
        log = CallLog(how.log, self._request, how.voice.tell, goes_on=self.is_resumed)
        return stack.enter_context(log)


def _evolver(objective: Objective, calling: Calling, _: bytes) -> Evolver:
    """Runs where an executor's tasks do. Only a process can be ended at a timeout."""
    if calling.timeout:
        return ProcessEvolver(Processes(objective), calling)
    return InlineEvolver(objective.load(), calling)
